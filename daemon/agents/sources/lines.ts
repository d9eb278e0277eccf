import { readSync } from "node:fs";
import { pipeline } from "node:stream";
import type { ByteString } from "../../base/byte-string.ts";
import { toByteString } from "../../base/byte-string.ts";
import { isCompressed } from "./file-identity.ts";

const CHUNK_BYTES = 64 << 10;

/** A longer line counts as damaged, and is skipped without being buffered. */
export const MAX_LINE_BYTES = 64 << 20;

/** One buffer is reused across files. A suspended read keeps it, and a concurrent read allocates another. */
let reusableBuffer: Buffer | null = null;

/** A file's bytes from `offset` on. Each chunk is valid only until the next is read. */
function* readPlainChunks(fd: number, offset: number): Generator<Buffer> {
  const buffer = reusableBuffer ?? Buffer.allocUnsafeSlow(CHUNK_BYTES);
  reusableBuffer = null;
  try {
    for (let position = offset; ;) {
      const length = readSync(fd, buffer, 0, buffer.length, position);
      if (length === 0) return;
      position += length;
      yield buffer.subarray(0, length);
    }
  } finally {
    reusableBuffer = buffer;
  }
}

/** The same for a zstd file, where `offset` counts the bytes after decompression. */
async function* readZstdChunks(fd: number, offset: number): AsyncGenerator<Buffer> {
  const { createZstdDecompress } = await import("node:zlib");
  // The decoder is asynchronous, so it gets copies of the reused read buffer.
  const compressed = readPlainChunks(fd, 0).map((chunk) => Buffer.from(chunk));
  let bytesToSkip = offset;
  for await (const chunk of pipeline(compressed, createZstdDecompress({ chunkSize: CHUNK_BYTES }), () => {})) {
    if (bytesToSkip < chunk.length) yield chunk.subarray(bytesToSkip);
    bytesToSkip = Math.max(0, bytesToSkip - chunk.length);
  }
}

export const readChunks = (path: string, fd: number, offset: number): Iterable<Buffer> | AsyncIterable<Buffer> =>
  isCompressed(path) ? readZstdChunks(fd, offset) : readPlainChunks(fd, offset);

/** Splits on the byte 0x0A alone: U+2028 is written raw inside records. */
export class LineSplitter {
  #partialLine: ByteString = "";
  #pendingBytes = 0;

  /** The lines that this chunk completes. `text` is null for one that is too long, and `bytes` includes the newline. */
  splitChunk(chunk: Buffer): { text: ByteString | null; bytes: number }[] {
    const text = toByteString(chunk);
    const lines = [];
    let start = 0;
    for (let end = text.indexOf("\n"); end >= 0; end = text.indexOf("\n", start)) {
      this.#appendPart(text.slice(start, end));
      lines.push({ text: this.getPartialLine(), bytes: this.#pendingBytes + 1 });
      this.#partialLine = "";
      this.#pendingBytes = 0;
      start = end + 1;
    }
    this.#appendPart(text.slice(start));
    return lines;
  }

  /** null if it is over MAX_LINE_BYTES. */
  getPartialLine(): ByteString | null {
    return this.#pendingBytes > MAX_LINE_BYTES ? null : this.#partialLine;
  }

  #appendPart(part: ByteString): void {
    this.#pendingBytes += part.length;
    this.#partialLine = this.#pendingBytes > MAX_LINE_BYTES ? "" : this.#partialLine + part;
  }
}
