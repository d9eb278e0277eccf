import type { CallKind, Chain, ServiceMode } from "../model/events.ts";
import type { CallRow, CompactionRow, RequestRow, TurnRow } from "../model/rows.ts";
import type { Codec } from "./paged-table.ts";
import type { TokenCells } from "./token-cells.ts";
import { packTokens, unpackTokens } from "./token-cells.ts";

// The order of the cells and the values of the flags below are the store's format.

type OptionalText = string | null;
type N = number;

const toFlag = (isSet: boolean, value: number) => (isSet ? value : 0);
const joinPaths = (paths: string[]) => (paths.length > 0 ? paths.join("\n") : null);
/** Shared by all rows, whose lists are only ever replaced. */
const NO_PATHS: string[] = [];
const splitPaths = (paths: OptionalText) =>
  paths === null ? NO_PATHS : paths.includes("\n") ? paths.split("\n") : [paths];

type RequestCells = [
  at: number,
  durationMs: number,
  turn: number,
  flags: number,
  model: string,
  version: OptionalText,
  branch: OptionalText,
  mode: ServiceMode,
  chain: Chain,
  ...TokenCells,
  context: number,
  webSearches: number,
  thinkingTokens: number | null,
  thinkingBytes: number,
  replyBytes: number,
  toolBytes: number,
  sources: OptionalText,
  id?: OptionalText,
];

export const requestCodec: Codec<RequestRow, RequestCells> = {
  pack: (row) => [
    row.at,
    row.at - row.sentAt,
    row.turn,
    toFlag(row.isCopy, 1) |
      toFlag(row.lowerBound, 2) |
      toFlag(row.usOnly, 4) |
      toFlag(row.thinkingHidden === true, 8) |
      toFlag(!row.isUnverified, 16),
    row.model,
    row.version,
    row.branch,
    row.mode,
    row.chain,
    ...packTokens(row.tokens),
    row.context,
    row.webSearches,
    row.thinkingTokens,
    row.thinkingBytes,
    row.replyBytes,
    row.toolBytes,
    row.sources,
    row.id,
  ],
  unpack: (cells) => ({
    at: cells[0],
    sentAt: cells[0] - cells[1],
    turn: cells[2],
    isCopy: (cells[3] & 1) > 0,
    lowerBound: (cells[3] & 2) > 0,
    usOnly: (cells[3] & 4) > 0,
    model: cells[4],
    version: cells[5],
    branch: cells[6],
    mode: cells[7],
    chain: cells[8],
    tokens: unpackTokens(cells),
    context: cells[14],
    webSearches: cells[15],
    thinkingTokens: cells[16],
    thinkingHidden: (cells[3] & 8) > 0,
    thinkingBytes: cells[17],
    replyBytes: cells[18],
    toolBytes: cells[19],
    isUnverified: (cells[3] & 16) === 0,
    sources: cells[20],
    id: cells[21] ?? null,
  }),
};

export const callCodec: Codec<
  CallRow,
  [N, N, N, string, CallKind, N, N | null, OptionalText, OptionalText, OptionalText, OptionalText?]
> = {
  pack: (row) => [
    row.at,
    row.turn,
    row.request,
    row.name,
    row.kind,
    toFlag(row.ok === true, 1) |
      toFlag(row.ok === false, 2) |
      toFlag(row.inspects, 4) |
      toFlag(row.shell, 8) |
      toFlag(row.partial, 16) |
      toFlag(row.media, 32) |
      toFlag(row.confirmed, 64) |
      toFlag(row.exited, 128) |
      toFlag(row.hasLaterCommand, 256),
    row.resultBytes,
    joinPaths(row.reads),
    joinPaths(row.searches),
    joinPaths(row.writes),
    row.program,
  ],
  unpack: ([at, turn, request, name, kind, flags, resultBytes, reads, searches, writes, program = null]) => ({
    program,
    at,
    turn,
    request,
    name,
    kind,
    ok: flags & 3 ? (flags & 1) > 0 : null,
    inspects: (flags & 4) > 0,
    shell: (flags & 8) > 0,
    partial: (flags & 16) > 0,
    media: (flags & 32) > 0,
    confirmed: (flags & 64) > 0,
    exited: (flags & 128) > 0,
    hasLaterCommand: (flags & 256) > 0,
    resultBytes,
    reads: splitPaths(reads),
    searches: splitPaths(searches),
    writes: splitPaths(writes),
  }),
};

export const turnCodec: Codec<TurnRow, [N, OptionalText, OptionalText, N, N]> = {
  pack: (row) => [row.at, row.name, row.cause, row.firstRequest, row.firstCall],
  unpack: ([at, name, cause, firstRequest, firstCall]) => ({ at, name, cause, firstRequest, firstCall }),
};

export const compactionCodec: Codec<CompactionRow, [N, N | null, N, N]> = {
  pack: (row) => [row.at, row.contextBefore, row.nextRequest, toFlag(row.manual, 1)],
  unpack: ([at, contextBefore, nextRequest, flags]) => ({ at, contextBefore, nextRequest, manual: flags > 0 }),
};
