import type { JsonObject } from "../../base/json.ts";
import { asIdentifier, parseTimestamp } from "../../base/json.ts";
import type { EventSink, TranscriptParser } from "../adapter.ts";
import { DamagedRecordError } from "../sources/fields.ts";
import { LoggedRequests, parseModelFields, parseUsageLineTokens } from "./logged-requests.ts";
import type { RecentKeys } from "./request-key.ts";
import { allocateRequestKey } from "./request-key.ts";

const LATEST_VERSION = 1;
const MAX_RECENT_KEYS = 500;

/** Parses `token-usage-<month>.jsonl`, which has a line for each request of every session. */
export class UsageLogParser implements TranscriptParser<RecentKeys> {
  readonly recordPrefix = '{"schemaVersion":';
  readonly state: RecentKeys;
  formatWarning: string | null = null;
  readonly #logged = new LoggedRequests();

  constructor(savedState: RecentKeys | undefined) {
    this.state = savedState ?? [];
  }

  canSkipLine = (): boolean => false;

  mayHoldUsage = (): boolean => true;

  parseRecord(line: JsonObject, sink: EventSink): void {
    if (line.schemaVersion !== LATEST_VERSION) this.formatWarning = "Qwen Code's usage log has an unknown version";
    const [sessionId, at] = [asIdentifier(line.sessionId), parseTimestamp(line.timestamp)];
    const id = asIdentifier(line.executionId ?? line.id);
    if (sessionId === null || at === null || id === null) throw new DamagedRecordError();
    const tokens = parseUsageLineTokens(line);
    const ids = [allocateRequestKey(this.state, sessionId, tokens, MAX_RECENT_KEYS), id];
    this.#logged.add(sink, sessionId, null, { ids, at, tokens, ...parseModelFields(line.model, line.authType) });
  }

  reportThreads(sink: EventSink): void {
    this.#logged.reportThreads(sink);
  }
}
