import { setImmediate } from "node:timers/promises";
import { decodeByteString } from "../../base/byte-string.ts";
import type { JsonObject } from "../../base/json.ts";
import { asArray, asObject, asString, parseEmbeddedJson, parseTimestamp } from "../../base/json.ts";
import { openFile } from "../../base/open-file.ts";
import type { Prompt } from "../adapter.ts";
import { LineSplitter, readChunks } from "./lines.ts";

/** The plugin's hook truncates a prompt to the same length. */
const MAX_PROMPT_CHARS = 8000;

export const joinTextBlocks = (content: unknown): string =>
  asString(content) ??
  asArray(content)
    .flatMap((block) => asString(asObject(block).text) ?? [])
    .join("\n");

/** Only lines that match `marker` are parsed. `getText` returns "" for a record that is not a prompt. */
export async function* readJsonlPrompts(
  path: string,
  marker: RegExp,
  getText: (record: JsonObject) => string,
): AsyncGenerator<Prompt> {
  using file = openFile(path);
  const splitter = new LineSplitter();
  for await (const chunk of readChunks(path, file.fd, 0)) {
    for (const { text: bytes } of splitter.splitChunk(chunk)) {
      const line = decodeByteString(bytes ?? "");
      const record = marker.test(line) ? parseEmbeddedJson(line) : {};
      const [text, at] = [getText(record), parseTimestamp(record.timestamp)];
      if (text && at) yield { at, text: text.slice(0, MAX_PROMPT_CHARS) };
    }
    await setImmediate();
  }
}
