import { formatInteger, formatLocalTime } from "../../../../proto/format.ts";
import type { Health } from "../../../../proto/health.ts";
import type { Settings } from "../../../../proto/settings.ts";
import { formatNameValueLines } from "../../output/text.ts";

export const TRANSCRIPT_LOCATION_HINT = '"reckon health" shows where transcripts are looked for.';

export function renderSettings(settings: Settings): string {
  return formatNameValueLines(
    Object.entries(settings).map(([name, value]) => [
      name,
      typeof value === "string" && value !== "" ? value : JSON.stringify(value),
    ]),
  );
}

export function renderHealth(health: Health): string {
  return formatNameValueLines([
    ["daemon", health.url ?? "not running"],
    ["importing", health.import && `${formatInteger((100 * health.import.bytesRead) / health.import.bytes)}%`],
    ["version", health.version],
    ["transcripts", formatInteger(health.transcripts)],
    ...health.folders.map((directory): [string, string] => ["looked in", directory]),
    ["prices", health.pricesDownloadedAt ? `downloaded ${formatLocalTime(health.pricesDownloadedAt)}` : "bundled"],
    ["damaged lines", formatInteger(health.damagedLines)],
    ...health.damaged.map(({ path, lines }): [string, string] => ["", `${formatInteger(lines)} in ${path}`]),
    ...health.unreadable.map(({ path, why }): [string, string] => ["unreadable", `${path} (${why})`]),
  ]);
}
