import { text } from "node:stream/consumers";
import { DEFAULT_AGENT } from "../../../../proto/constants.ts";
import { ReckonError } from "../../../../proto/error.ts";
import {
  formatCompact,
  formatCountdown,
  formatUsd,
  formatWindowLength,
  sanitizeText,
} from "../../../../proto/format.ts";
import type { LimitReport } from "../../../../proto/limits.ts";
import type { Outlook } from "../../../../proto/session.ts";
import { connectToDaemonOrStore } from "../../connect.ts";
import { formatJson } from "../../output/text.ts";

/** Prints one line for the session that Claude Code describes on standard input. */
export async function reportLimitsAndPrintStatusLine({
  json,
  session,
}: {
  json?: boolean;
  session?: string;
}): Promise<void> {
  const status = session === undefined ? await readStatusFromStdin() : { id: session, expiresAt: 0, readings: [] };
  const { api, close } = await connectToDaemonOrStore();
  try {
    const { limits } = await api.reportLimits({ agent: DEFAULT_AGENT, readings: status.readings });
    const outlook = await api.outlook(status.id).catch((error) => {
      // The status line is drawn before the session has a transcript.
      if (error instanceof ReckonError && error.code === "not_found") return null;
      throw error;
    });
    const agent = outlook?.session.agent ?? DEFAULT_AGENT;
    const windows = limits.filter((limit) => limit.agent === agent && !limit.expired && limit.name === null);
    const parts = [
      outlook ? renderStatusLine(outlook, status.expiresAt, Date.now()) : "no requests yet",
      ...windows.map(
        ({ windowMinutes, usedPercent }) => `${formatWindowLength(windowMinutes)} ${Math.round(usedPercent)}%`,
      ),
    ];
    console.log(json ? formatJson(outlook) : parts.join(" · "));
  } finally {
    await close();
  }
}

async function readStatusFromStdin(): Promise<{ id: string; expiresAt: number; readings: LimitReport["readings"] }> {
  try {
    const {
      session_id: id,
      prompt_cache: cache,
      rate_limits: windows,
    } = JSON.parse(process.stdin.isTTY ? "" : await text(process.stdin));
    if (typeof id === "string")
      return { id, expiresAt: Number(cache?.expires_at) * 1000 || 0, readings: parseLimitReadings(windows) };
  } catch {}
  throw new ReckonError("invalid", "expected Claude Code's status JSON on standard input, or --session");
}

function parseLimitReadings(
  windows: Record<string, { used_percentage?: unknown; resets_at?: unknown } | null> | null | undefined,
): LimitReport["readings"] {
  return Object.entries({ five_hour: 300, seven_day: 10_080 }).flatMap(([name, windowMinutes]) => {
    const { used_percentage: usedPercent, resets_at: resetSeconds } = windows?.[name] ?? {};
    const resetsAt = typeof resetSeconds === "number" ? new Date(resetSeconds * 1000).toJSON() : undefined;
    return typeof usedPercent === "number" && usedPercent >= 0 && usedPercent <= 1000
      ? { windowMinutes, usedPercent, resetsAt: resetsAt ?? undefined }
      : [];
  });
}

/** `cliExpiry` is the agent's own cache expiry, which includes requests that leave no transcript line. */
function renderStatusLine({ session, usage, task, next, freshStart }: Outlook, cliExpiry: number, now: number): string {
  const spent = task ? task.measured : usage;
  const amount = !spent
    ? "nothing yet"
    : spent.usd === null
      ? `cost ${formatCompact(spent.cost)}`
      : formatUsd(spent.usd);
  const remainingMs = Math.max(Date.parse(session.cacheExpiresAt ?? "") || 0, cliExpiry) - now;
  const nextUsd = (remainingMs > 0 ? session.warmReturn : session.coldReturn)?.usd;
  return [
    `${task ? sanitizeText(task.label ?? task.id) : "session"} ${amount}${spent?.lowerBound ? "+" : ""}`,
    session.context !== null && `context ${session.contextEstimated ? "~" : ""}${formatCompact(session.context)}`,
    remainingMs > 0 ? `cache ${formatCountdown(remainingMs)}` : "cache cold",
    nextUsd != null &&
      freshStart?.usd != null &&
      `next prompt ~${formatUsd(nextUsd)} (fresh ~${formatUsd(freshStart.usd)})`,
    next && `next task: ${next.route === "append" ? "stay here" : "start fresh"}`,
  ]
    .filter(Boolean)
    .join(" · ");
}
