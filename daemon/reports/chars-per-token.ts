import type { Fit } from "../../proto/reports.ts";
import { median } from "../base/statistics.ts";
import type { Thread } from "../model/thread.ts";
import { normalizeModelId } from "../pricing/model-id.ts";
import { listLatestSessions } from "../sessions/latest-sessions.ts";
import type { ReadContext } from "../store/context.ts";
import { buildThreadTrace, type Trace, type TraceStep } from "./fold/trace.ts";

// A character here is a byte of UTF-8, which follows tokens more closely across scripts than letters do.

const DEFAULT_CHARS_PER_TOKEN = 3.5;
const MIN_SAMPLES = 3;
const MIN_CHARS = 6000;
const MAX_OUTPUT_TOKENS = 400;
const RECENT_LIMITS = { sessions: 60, samples: 30 };

/** Fits each model's characters per token, from jumps in context that large text results alone account for. */
export class CharsPerTokenEstimator {
  readonly #samples = new Map<string, number[]>();
  #lastTrace: Trace | undefined;

  /** Folds that share an estimator each add every trace, so a repeat is ignored. */
  add(trace: Trace): void {
    if (trace === this.#lastTrace) return;
    this.#lastTrace = trace;
    for (const segment of trace.segments) {
      for (let index = 1; index < segment.length; index++) {
        const before = segment[index - 1];
        const after = segment[index];
        const sample = before && after && measureCharsPerToken(before, after);
        if (sample) this.#samples.getOrInsertComputed(after.row.model, () => []).push(sample);
      }
    }
  }

  getFit(model: string): Fit {
    const samples = this.#samples.get(model) ?? [];
    const fitted = samples.length >= MIN_SAMPLES;
    const charsPerToken = fitted ? Number(median(samples).toFixed(3)) : DEFAULT_CHARS_PER_TOKEN;
    return { model, charsPerToken, samples: samples.length, fitted };
  }
}

/** A quick fit on the latest sessions of one model: by default, that of the very latest. */
export function fitRecentCharsPerToken(context: ReadContext, model?: string): Fit {
  const usesModel = ({ contextState }: Thread) =>
    contextState !== null && (model === undefined || normalizeModelId(contextState.model) === normalizeModelId(model));
  const sessions = listLatestSessions(context, { limit: RECENT_LIMITS.sessions }, usesModel);
  const name = sessions[0]?.contextState?.model ?? model ?? "unknown";
  const fits = new CharsPerTokenEstimator();
  for (const thread of sessions.filter(({ contextState }) => contextState?.model === name)) {
    fits.add(buildThreadTrace(context, thread, null, true));
    if (fits.getFit(name).samples >= RECENT_LIMITS.samples) break;
  }
  return fits.getFit(name);
}

function measureCharsPerToken({ row, calls }: TraceStep, after: TraceStep): number | null {
  let chars = 0;
  for (const { resultBytes, media } of calls) chars += resultBytes === null || media ? Number.NaN : resultBytes;
  if (!(chars >= MIN_CHARS) || after.row.isCopy || after.row.model !== row.model || after.row.turn !== row.turn)
    return null;
  // If the output count is a lower bound, the text's size must show that the output was short.
  const estimatedOutput = row.lowerBound
    ? (row.thinkingBytes + row.replyBytes + row.toolBytes) / DEFAULT_CHARS_PER_TOKEN
    : 0;
  const contextGrowth = after.prompt - row.context;
  return Math.max(row.tokens.output, estimatedOutput) <= MAX_OUTPUT_TOKENS && contextGrowth > 0
    ? chars / contextGrowth
    : null;
}
