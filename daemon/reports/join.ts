import { HOUR, MINUTE } from "../../proto/duration.ts";
import type { Join } from "../../proto/reports.ts";
import { toIsoString } from "../base/clock.ts";
import { roundFloatError, sumBy } from "../base/statistics.ts";
import { normalizeModelId } from "../pricing/model-id.ts";
import { computeResumeCostAndContext } from "../routing/cost-model.ts";
import { type Fold, type TraceStep, toCostShare } from "./fold/trace.ts";
import { getStepCostParameters } from "./split.ts";

export const DEFAULT_MAX_JOIN_TOKENS = 60_000;

interface Session {
  id: string;
  first: TraceStep;
  last: TraceStep;
  /** It was compacted, so its final context does not depend on its initial one. */
  compacted: boolean;
  /** Sums of the cache read weights before its first compaction: of all requests, and of the counted ones. */
  reads: number;
  countedReads: number;
}

/** Sessions joined so far: the last of them, and the context that they would have grown to together. */
interface Chain {
  session: Session;
  context: number;
}

type Joined = Join["modelled"]["best"][number];

/** The saving from appending to a small session instead of starting a new one. */
export function createSessionJoinFold(maxJoinTokens: number, top: number): Fold<Pick<Join, "modelled">> {
  const sessionsByProject = new Map<string, Session[]>();
  /** When each session's last request, in any subagent, was answered. */
  const endTimesBySession = new Map<string, number>();

  function simulateSessionJoins(sessions: Session[], onlyPaying: boolean) {
    const joins: (Joined & { counted: boolean; usd: number })[] = [];
    const getChainEnd = ({ session }: Chain) => endTimesBySession.get(session.id) ?? Infinity;
    let chains: Chain[] = [];
    for (const session of sessions) {
      const { first, last } = session;
      const begunAt = first.row.sentAt;
      chains = chains.filter((chain) => chain.context <= maxJoinTokens && begunAt - getChainEnd(chain) < HOUR);
      // A fork did not start fresh, so it had no start to save.
      const endedChains = first.row.isCopy ? [] : chains.filter((chain) => getChainEnd(chain) <= begunAt);
      const [best] = endedChains
        .map((chain) => ({ chain, ...computeJoinGain(chain, session) }))
        .sort((a, b) => b.whole - a.whole);
      if (!best || (onlyPaying && best.whole <= 0)) {
        chains.push({ session, context: last.row.context });
        continue;
      }
      const { chain, extra, inWindow } = best;
      joins.push({
        session: session.id,
        after: chain.session.id,
        at: toIsoString(begunAt),
        pauseMinutes: Number(((begunAt - getChainEnd(chain)) / MINUTE).toFixed(1)),
        context: chain.context,
        gain: roundFloatError(inWindow),
        counted: first.counted,
        usd: inWindow * first.unitUsd,
      });
      Object.assign(chain, { session, context: last.row.context + (session.compacted ? 0 : extra) });
    }
    return joins;
  }

  return {
    // A chain may have begun long before the window.
    needsFullHistory: true,
    add({ thread, session, steps, segments }) {
      endTimesBySession.set(
        session.id,
        steps.reduce((end, { row }) => Math.max(end, row.at), endTimesBySession.get(session.id) ?? 0),
      );
      const [firstSegment = [], first, last] = [segments[0], segments[0]?.[0], segments.at(-1)?.at(-1)];
      if (thread.parent !== null || thread.cwd === null || !first || !last) return;
      const sumReadWeights = (selectedSteps: TraceStep[]) => sumBy(selectedSteps, ({ weights }) => weights.cacheRead);
      sessionsByProject
        .getOrInsertComputed(thread.agent + thread.cwd, () => [])
        .push({
          ...{ id: thread.id, first, last, compacted: segments.length > 1 },
          reads: sumReadWeights(firstSegment),
          countedReads: sumReadWeights(firstSegment.filter(({ counted }) => counted)),
        });
    },
    finish(total) {
      const ordered = [...sessionsByProject.values()].map((sessions) =>
        sessions.sort((a, b) => a.first.row.sentAt - b.first.row.sentAt),
      );
      const [always = [], paying = []] = [false, true].map((onlyPaying) =>
        ordered.flatMap((sessions) => simulateSessionJoins(sessions, onlyPaying)),
      );
      const summarizeJoins = (joins: typeof always) => ({
        joins: joins.filter(({ counted }) => counted).length,
        ...toCostShare({ cost: sumBy(joins, ({ gain }) => gain), usd: sumBy(joins, ({ usd }) => usd) }, total),
      });
      const best = paying
        .flatMap(({ counted, ...joined }) => (counted ? joined : []))
        .sort((a, b) => b.usd - a.usd || b.gain - a.gain);
      return {
        modelled: {
          light: maxJoinTokens,
          always: summarizeJoins(always),
          wherePaying: summarizeJoins(paying),
          best: best.slice(0, top),
        },
      };
    },
  };
}

/** The session's start is read instead of written, but each of its requests also reads the chain's context. */
function computeJoinGain({ session: { last }, context }: Chain, { first, reads, countedReads }: Session) {
  const { cacheRead, output } = first.row.tokens;
  const extra = Math.max(0, context - first.prompt);
  const costParameters = { ...getStepCostParameters(first, first.prompt, { note: 0, reread: 0 }), shared: cacheRead };
  const isWarm =
    first.row.sentAt - last.row.sentAt < last.lifetime &&
    normalizeModelId(first.row.model) === normalizeModelId(last.row.model);
  const paid = first.cost - output * costParameters.outputWeight - first.prompt * costParameters.readWeight;
  const entrySaving = paid - computeResumeCostAndContext(first.prompt + extra, Number(isWarm), costParameters).cost;
  return {
    extra,
    whole: entrySaving - extra * reads,
    inWindow: (first.counted ? entrySaving : 0) - extra * countedReads,
  };
}
