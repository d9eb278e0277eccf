import type { Env } from "../../proto/home.ts";
import { isInsideDirectory } from "../../proto/home.ts";
import type { ScoreRequest } from "../../proto/notes.ts";
import type { CostShare } from "../../proto/reports.ts";
import { sumBy } from "../base/statistics.ts";
import type { Thread } from "../model/thread.ts";
import { forEachCallWithRereads } from "../reports/carry.ts";
import { CharsPerTokenEstimator } from "../reports/chars-per-token.ts";
import { Selection } from "../reports/fold/selection.ts";
import type { Amounts } from "../reports/fold/trace.ts";
import { addCostAndUsd, foldSelectedThreads, type Trace, toCostShare } from "../reports/fold/trace.ts";
import type { ReadContext } from "../store/context.ts";
import { resolveNoteDirectories } from "./directories.ts";
import { listNotesRead, listNotesReadOrWritten } from "./notes-in-context.ts";

/** A turn in which the agent opened notes that its context did not hold. */
export interface NoteLookup {
  turn: number;
  opened: Set<string>;
  inContext: Set<string>;
}

/** Finds the notes that agents opened, and prices that reading. */
export function measureNoteReading(
  context: ReadContext,
  { folders = context.settings.noteFolders, ...filter }: ScoreRequest,
  importing: boolean,
  env: Env,
) {
  const selection = new Selection(context, filter);
  const getDirectories = (cwd: string | null) => resolveNoteDirectories(folders, cwd ?? "/", env);
  // With no note directory set this throws, even for a window that holds no session.
  getDirectories(null);

  const directoriesByProject = new Map<string | null, string[]>();
  const fits = new CharsPerTokenEstimator();
  const createReadTotals = () => ({ reads: 0, resultBytes: 0, costs: new Map<string, Amounts>() });
  const readTotals = { whole: createReadTotals(), sectioned: createReadTotals() };
  const lookupsBySession: { thread: Thread; directories: string[]; lookups: NoteLookup[] }[] = [];

  function addNoteReadsOfTrace(trace: Trace): void {
    fits.add(trace);
    const directories = directoriesByProject.getOrInsertComputed(trace.session.cwd, () =>
      getDirectories(trace.session.cwd),
    );
    const isNote = (path: string) => directories.some((directory) => isInsideDirectory(directory, path));
    for (const segment of trace.segments) {
      forEachCallWithRereads(segment, (call, { counted, row, writeWeight, unitUsd }, _rereads, weight) => {
        const share = listNotesRead(call).filter(isNote).length / call.reads.length;
        if (!share) return;
        const [kind, bytes] = [readTotals[call.partial ? "sectioned" : "whole"], share * (call.resultBytes ?? 0)];
        addCostAndUsd(
          kind.costs.getOrInsertComputed(row.model, () => ({ cost: 0, usd: 0 })),
          bytes * (weight + (counted ? writeWeight : 0)),
          { unitUsd },
        );
        if (!counted) return;
        kind.reads++;
        kind.resultBytes += Math.round(bytes);
      });
    }
    const lookups = trace.thread.parent === null ? listNewNoteReadsByTurn(trace, isNote) : [];
    if (lookups.length > 0) lookupsBySession.push({ thread: trace.thread, directories, lookups });
  }

  const total = foldSelectedThreads(context, selection, {
    needsCalls: true,
    needsFullHistory: true,
    add: addNoteReadsOfTrace,
    finish() {},
  });

  // The sums are of characters, which become tokens once each model's fit is known.
  function computeReadCostShare(...kinds: ReturnType<typeof createReadTotals>[]): CostShare {
    const sumField = (field: keyof Amounts) =>
      sumBy(
        kinds.flatMap(({ costs }) => [...costs]),
        ([model, amounts]) => amounts[field] / fits.getFit(model).charsPerToken,
      );
    return toCostShare({ cost: sumField("cost"), usd: sumField("usd") }, total);
  }
  const toReadCounts = ({ reads, resultBytes }: ReturnType<typeof createReadTotals>) => ({ reads, resultBytes });
  return {
    ...selection.buildReportHeader(importing),
    lookupsBySession,
    total,
    measured: {
      whole: toReadCounts(readTotals.whole),
      sectioned: toReadCounts(readTotals.sectioned),
    },
    modelled: {
      notes: computeReadCostShare(readTotals.whole, readTotals.sectioned),
      whole: computeReadCostShare(readTotals.whole),
      sectioned: computeReadCostShare(readTotals.sectioned),
    },
  };
}

function listNewNoteReadsByTurn({ segments }: Trace, isNote: (path: string) => boolean): NoteLookup[] {
  const lookups = new Map<number, NoteLookup>();
  for (const segment of segments) {
    const inContext = new Set<string>();
    let [turn, before] = [-1, inContext];
    for (const { counted, calls } of segment) {
      for (const call of calls) {
        if (call.turn !== turn) [turn, before] = [call.turn, new Set(inContext)];
        for (const path of listNotesReadOrWritten(call).filter(isNote)) {
          if (counted && !inContext.has(path) && listNotesRead(call).includes(path))
            lookups
              .getOrInsertComputed(turn, () => ({ turn, opened: new Set<string>(), inContext: before }))
              .opened.add(path);
          inContext.add(path);
        }
      }
    }
  }
  return [...lookups.values()];
}
