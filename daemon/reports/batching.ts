import { hash } from "node:crypto";
import type { Batching } from "../../proto/reports.ts";
import { toIsoString } from "../base/clock.ts";
import { roundFloatError } from "../base/statistics.ts";
import type { CallRow } from "../model/rows.ts";
import { getCallTargetPath } from "./carry.ts";
import { Ranking } from "./fold/ranking.ts";
import { addCostAndUsd, type Fold, type Trace, type TraceStep, toCostShare } from "./fold/trace.ts";

/** The requests saved if consecutive single reads and searches of different targets had been sent together. */
export function createBatchingFold(sampleSize: number): Fold<Pick<Batching, "measured" | "modelled">> {
  const totals = { prompts: 0, requests: 0, withTools: 0, withSeveral: 0, pairs: 0, readsSaved: 0, cost: 0, usd: 0 };
  // Taking the highest hashes gives a uniform sample, whatever order the threads were imported in.
  const sample = new Ranking<Batching["measured"]["sample"][number]>(sampleSize);

  function addBatchablePair(
    { session, thread }: Trace,
    first: CallRow,
    second: CallRow,
    { row, weights, unitUsd }: TraceStep,
  ): void {
    totals.pairs++;
    totals.readsSaved += row.tokens.cacheRead;
    addCostAndUsd(totals, row.tokens.cacheRead * weights.cacheRead, { unitUsd });
    sample.add(hash("sha1", `${thread.id} ${second.at} ${second.request}`, "buffer").readUIntBE(0, 6), () => {
      const toSampleCall = (call: CallRow) => ({
        at: toIsoString(call.at),
        tool: call.name,
        target: getCallTargetPath(call, session.cwd),
      });
      return {
        session: session.id,
        transcript: thread.paths[0] ?? null,
        first: toSampleCall(first),
        second: toSampleCall(second),
      };
    });
  }

  function findAndAddBatchablePairs(trace: Trace, segment: TraceStep[]): void {
    let last: CallRow | undefined;
    let targets: string[] = [];
    for (const step of segment) {
      const [call] = step.calls;
      const isSingleInspection = step.calls.length === 1 && (call?.kind === "read" || call?.kind === "search");
      const callTargets = call && isSingleInspection ? call.reads.concat(call.searches) : [];
      if (
        call &&
        isSingleInspection &&
        last?.turn === call.turn &&
        !callTargets.some((path) => targets.includes(path))
      ) {
        if (step.counted) addBatchablePair(trace, last, call, step);
        targets.push(...callTargets);
      } else targets = callTargets;
      last = isSingleInspection ? call : undefined;
    }
  }

  return {
    needsCalls: true,
    add(trace) {
      let turn = -1;
      for (const { counted, row, calls } of trace.steps) {
        const answersPrompt = trace.thread.parent === null && row.turn !== turn;
        turn = row.turn;
        if (!counted) continue;
        totals.requests++;
        if (answersPrompt) totals.prompts++;
        if (calls.length > 0) totals.withTools++;
        if (calls.length > 1) totals.withSeveral++;
      }
      for (const segment of trace.segments) findAndAddBatchablePairs(trace, segment);
    },
    finish(total) {
      const { prompts, requests, withTools, withSeveral, pairs, readsSaved } = totals;
      return {
        measured: {
          prompts,
          requestsPerPrompt: prompts > 0 ? roundFloatError(requests / prompts) : null,
          withTools,
          withSeveral,
          severalShare: withTools > 0 ? roundFloatError(withSeveral / withTools) : null,
          pairs,
          sample: sample.listTop(),
        },
        modelled: { readsSaved, ...toCostShare(totals, total) },
      };
    },
  };
}
