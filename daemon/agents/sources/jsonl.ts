import { fstatSync, readFileSync } from "node:fs";
import type { ByteString } from "../../base/byte-string.ts";
import { toByteString } from "../../base/byte-string.ts";
import { openFile } from "../../base/open-file.ts";
import type { Batch } from "../../model/batch.ts";
import type { Cursor, ReadPosition } from "../../model/cursor.ts";
import { countUnreadBytes, toFileStamp } from "../../model/cursor.ts";
import type { JsonlSource, SourceFile } from "../adapter.ts";
import { getSourceDirectory } from "../source-directory.ts";
import { EventBuffer } from "./event-buffer.ts";
import { canResumeFromCursor, computeFingerprint, isCompressed } from "./file-identity.ts";
import { LineSplitter, MAX_LINE_BYTES, readChunks } from "./lines.ts";
import { isCompleteLine, parseLine } from "./records.ts";

const MAX_USAGE_GAPS = 1000;
/** An event counts as this many bytes of a batch, so that a file of short lines does not make a long commit. */
const EVENT_BYTES = 1536;
/** A call with no result within this distance was interrupted. */
const MAX_RESULT_DISTANCE_BYTES = 1 << 20;

/**
 * Reads a file from its cursor to its end, in batches of about `getBatchBytes()`. Every batch but the last shares its
 * state with the parser, so it must be committed before the next is requested.
 */
export async function* readJsonlBatches(
  source: JsonlSource,
  file: SourceFile,
  savedCursor: Cursor | undefined,
  getBatchBytes: () => number,
): AsyncGenerator<Batch> {
  const { path } = file;
  using handle = openFile(path);
  const { fd } = handle;
  const stats = fstatSync(fd);
  if (savedCursor && countUnreadBytes(toFileStamp(savedCursor), stats, file.skipsDetail) < 0) return;
  const isDocument = source.isDocument?.(path) ?? false;
  const resumed =
    savedCursor && !isDocument && canResumeFromCursor(savedCursor, stats, fd, path) ? savedCursor : undefined;
  /** Set if this is the second pass: the requests before its offset are stored. */
  const totalsCursor = resumed?.lacksDetail && !file.skipsDetail ? resumed : undefined;
  const start = totalsCursor ? totalsCursor.detailPosition : resumed;
  // If the lines so far were read with their tool calls, the new ones are too.
  const lacksDetail = file.skipsDetail && (resumed ? resumed.lacksDetail : true);
  const sourceDirectory = getSourceDirectory(file.root, source);
  const parser = await source.createParser(file, start?.parserState);
  const buffer = new EventBuffer(start?.threads ?? [], lacksDetail);
  let revision = savedCursor?.revision ?? 0;
  let damagedLineCount = start?.damagedLineCount ?? 0;
  const usageGaps = start?.usageGaps ?? [];
  let hasRecords = start?.hasRecords ?? false;
  let batchStart = start?.offset ?? 0;
  let position = batchStart;

  function parseLineAndTrackDamage(line: ByteString | null): void {
    const status = line === null ? "lostUsage" : parseLine(parser, line, buffer);
    if (status !== "intact") damagedLineCount++;
    if (status !== "lostUsage") return;
    parser.reportThreads(buffer);
    const at = buffer.getLatestTimestamp() || stats.mtimeMs;
    if (usageGaps.at(-1) !== at && usageGaps.length < MAX_USAGE_GAPS) usageGaps.push(at);
  }

  function flushBatch(offset: number, reachedEnd: boolean): Batch {
    parser.reportThreads(buffer);
    const { threads, cursorThreads } = buffer.takeBatch();
    hasRecords ||= threads.some(({ summary }) => summary.firstAt !== null);
    const readPosition: ReadPosition = {
      offset,
      damagedLineCount,
      usageGaps,
      formatWarning: parser.formatWarning ?? start?.formatWarning,
      threads: cursorThreads,
      hasRecords,
      parserState: parser.state,
    };
    revision++;
    const isCatchingUp = totalsCursor !== undefined && !reachedEnd && offset < totalsCursor.offset;
    const cursor: Cursor = isCatchingUp
      ? { ...totalsCursor, revision, detailPosition: readPosition }
      : {
          ...readPosition,
          revision,
          inode: stats.ino,
          size: stats.size,
          modifiedAt: stats.mtimeMs,
          reachedEnd,
          fingerprint: isCompressed(path) ? "" : computeFingerprint(fd, offset),
          lacksDetail,
          detailPosition: lacksDetail ? resumed?.detailPosition : undefined,
        };
    const bytes = offset - batchStart;
    batchStart = offset;
    const createdAt = stats.birthtimeMs || stats.mtimeMs;
    return { path, sourceDirectory, bytes, createdAt, threads, cursor, isCatchingUp };
  }

  if (isDocument) {
    parseLineAndTrackDamage(stats.size > MAX_LINE_BYTES ? null : toByteString(readFileSync(fd)));
    yield flushBatch(stats.size, true);
    return;
  }
  const splitter = new LineSplitter();
  for await (const chunk of readChunks(path, fd, batchStart)) {
    for (const { text, bytes } of splitter.splitChunk(chunk)) {
      position += bytes;
      buffer.skipsRequests = position <= (totalsCursor?.offset ?? 0);
      parseLineAndTrackDamage(text);
      // A call is committed with its result, which may show that its operands were not paths.
      const maxBytes = getBatchBytes() + (buffer.hasOpenCall ? MAX_RESULT_DISTANCE_BYTES : 0);
      if (position - batchStart + EVENT_BYTES * buffer.eventCount >= maxBytes) yield flushBatch(position, false);
    }
  }
  const lastLine = splitter.getPartialLine();
  if (lastLine !== null && isCompleteLine(parser, lastLine)) {
    position += lastLine.length;
    buffer.skipsRequests = false;
    parseLineAndTrackDamage(lastLine);
  }
  yield flushBatch(position, true);
}
