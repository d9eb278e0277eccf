import { join } from "node:path";
import { DAY } from "../../../proto/duration.ts";
import type { JsonObject } from "../../base/json.ts";
import { asArray, asIdentifier, asObject, asPositiveNumber, asString, parseTimestamp } from "../../base/json.ts";
import { sumBy } from "../../base/statistics.ts";
import { mapTokenKinds } from "../../model/price.ts";
import type { EventSink, TranscriptParser } from "../adapter.ts";
import { listEntryPaths } from "../defaults.ts";
import { DamagedRecordError, readTokenCount } from "../sources/fields.ts";
import { getChatsDirectory } from "./directories.ts";
import {
  LoggedRequests,
  parseModelFields,
  parseTelemetryResponse,
  parseUsageLineTokens,
  parseUsageMetadataTokens,
} from "./logged-requests.ts";
import { ParsedFiles } from "./parsed-files.ts";

const LATEST_VERSION = 1;

/**
 * Parses `usage_record.jsonl`, which has the totals of each run. With usage statistics off, it is the only record of the
 * requests that extract memories. A run's other files are complete before its line is written.
 */
export class RunTotalsParser implements TranscriptParser<null> {
  readonly recordPrefix = '{"version":';
  readonly state = null;
  formatWarning: string | null = null;
  readonly #runtimeDirectory: string;
  readonly #logged = new LoggedRequests();
  readonly #usageLogs = new ParsedFiles("executionId", (lines) => new Set(lines.map(({ executionId }) => executionId)));
  readonly #telemetry = new ParsedFiles("qwen-code.api_response", (lines) =>
    lines.flatMap((line) => parseTelemetryResponse(line) ?? []),
  );
  readonly #transcripts = new ParsedFiles("usageMetadata", parseTranscriptResponses);

  constructor(runtimeDirectory: string) {
    this.#runtimeDirectory = runtimeDirectory;
  }

  canSkipLine = (): boolean => false;

  mayHoldUsage = (): boolean => true;

  parseRecord(run: JsonObject, sink: EventSink): void {
    if (run.version !== LATEST_VERSION) this.formatWarning = "Qwen Code's run totals have an unknown version";
    if (run.runScoped !== true) return;
    const [sessionId, at, cwd] = [asIdentifier(run.sessionId), asPositiveNumber(run.timestamp), asString(run.project)];
    if (sessionId === null || at === null || cwd === null) throw new DamagedRecordError();
    const ids = asArray(run.successfulRequestExecutionIds).flatMap((id) => asIdentifier(id) ?? []);
    const startedAt = asPositiveNumber(run.startTime) ?? at;
    if (ids.length === 0 || this.#isInUsageLog(ids, startedAt)) return;

    const chats = getChatsDirectory(join(this.#runtimeDirectory, "projects"), cwd);
    const readTelemetryResponses = (suffix: string) =>
      this.#telemetry
        .read(join(chats, `${sessionId}.${suffix}`))
        .filter(({ executionId }) => ids.includes(executionId ?? ""));
    let known = readTelemetryResponses("telemetry.json");
    if (known.length === 0) known = readTelemetryResponses("jsonl");
    if (known.length === 0)
      known = listSessionTranscriptPaths(chats, sessionId)
        .flatMap((path) => this.#transcripts.read(path))
        .filter((response) => response.at >= startedAt && response.at <= at);
    const missingIds = ids.filter((id) => !known.some(({ executionId }) => executionId === id));
    for (const [name, value] of Object.entries(asObject(run.models))) {
      const responses = known.filter((response) => response.name === name);
      const total = parseUsageLineTokens(asObject(value));
      const rest = mapTokenKinds((kind) => Math.max(0, total[kind] - sumBy(responses, ({ tokens }) => tokens[kind])));
      const modelIds = missingIds.splice(0, readTokenCount(asObject(value).requests) - responses.length);
      for (const [index, id] of modelIds.entries()) {
        // Only their sum is known, so it is split evenly.
        const tokens = mapTokenKinds((kind) => Math.floor((rest[kind] + index) / modelIds.length));
        this.#logged.add(sink, sessionId, cwd, {
          ids: [id],
          at,
          tokens,
          ...parseModelFields(name, known[0]?.authType),
        });
      }
    }
  }

  reportThreads(sink: EventSink): void {
    this.#logged.reportThreads(sink);
  }

  #isInUsageLog(ids: string[], startedAt: number): boolean {
    // A log is named after the local month, which may be the one before the UTC month.
    const earliestMonth = new Date(startedAt - DAY).toISOString().slice(0, 7);
    return listEntryPaths(join(this.#runtimeDirectory, "usage"))
      .filter((path) => (/token-usage-([\d-]+)\.jsonl$/.exec(path)?.[1] ?? "") >= earliestMonth)
      .some((path) => {
        const logged = this.#usageLogs.read(path);
        return ids.some((id) => logged.has(id));
      });
  }
}

const listSessionTranscriptPaths = (chatsDirectory: string, sessionId: string): string[] => [
  join(chatsDirectory, `${sessionId}.jsonl`),
  ...listEntryPaths(join(chatsDirectory, "../subagents", sessionId)).filter((path) => path.endsWith(".jsonl")),
];

/** Without telemetry, the requests of a run that are already counted are those in its transcripts. */
function parseTranscriptResponses(lines: JsonObject[]) {
  return lines
    .filter((line) => line.type === "assistant" && !line.forkedFrom)
    .map((line) => ({
      ...{ executionId: null, authType: null, name: line.model, at: parseTimestamp(line.timestamp) ?? 0 },
      tokens: parseUsageMetadataTokens(asObject(line.usageMetadata)),
    }));
}
