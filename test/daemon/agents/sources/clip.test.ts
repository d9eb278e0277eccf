import { readFileSync } from "node:fs";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { getAgentAdapter } from "../../../../daemon/agents/registry.ts";
import { clipLongStrings } from "../../../../daemon/agents/sources/clip.ts";
import { countTextBytes, getTextPrefix, summarizeContent } from "../../../../daemon/agents/sources/fields.ts";
import { parseLine } from "../../../../daemon/agents/sources/records.ts";
import { decodeByteString, toByteString } from "../../../../daemon/base/byte-string.ts";
import { createSeededRandom } from "../../../../daemon/base/statistics.ts";
import { listFiles } from "../../../support/files.ts";
import { FIXTURES_DIRECTORY } from "../../../support/scratch.ts";
import { createRecordingSink } from "../../../support/sink.ts";

const piece = fc.constantFrom(
  "a",
  "plain words ",
  '"',
  "\\",
  "\n",
  "\u001b",
  "é",
  "☃",
  "😀",
  "\ud83d",
  "/",
  '","content":"',
  "\\u0041",
  '{"parentUuid":null,"type":"assistant","message":{"usage":{"output_tokens":9}}}',
  '{"timestamp":"2027-01-01T00:00:00Z","type":"token_usage_record","payload":{',
  '"type":"last-prompt",',
  "Process exited with code 1\n",
  "<task-notification>",
);

const text = fc
  .array(fc.tuple(piece, fc.integer({ min: 1, max: 120 })), { maxLength: 14 })
  .map((runs) => runs.map(([item, count]) => item.repeat(count)).join(""));

/** JSON as another writer might spell it. */
const escapeJson = (json) =>
  json.replace(/[\u0080-\uffff/]/g, (char) =>
    char === "/" ? "\\/" : `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );

test("a clipped line gives parsers the same values as a fully parsed one", async () => {
  await fc.assert(
    fc.property(text, text, fc.boolean(), (prose, command, respell) => {
      const record = { content: prose, command, output: [{ type: "text", text: command }, { data: prose }] };
      const json = JSON.stringify(record);
      const clipped = JSON.parse(
        decodeByteString(clipLongStrings(toByteString(Buffer.from(respell ? escapeJson(json) : json)))),
      );
      expect(clipped.command).toBe(command);
      expect(getTextPrefix(clipped.content)).toBe(getTextPrefix(prose));
      expect(countTextBytes(clipped)).toBe(countTextBytes(record));
      expect(summarizeContent(clipped.output)).toEqual(summarizeContent(record.output));
    }),
    { numRuns: 1000 },
  );
});

test("tool output is never decoded", () => {
  expect(clipLongStrings(JSON.stringify({ content: "line\n".repeat(100_000) })).length).toBeLessThan(600);
});

const transcripts = listFiles(FIXTURES_DIRECTORY).filter((path) => /\.jsonl(\.record)?$/.test(path));

const PROSE = /^(content|text|thinking|output|stdout|aggregated_output|message|lastPrompt)$/;

/** The same record as another writer might put it, with other prose in it. */
function serializeVariant(value, key, style) {
  const { next, prose, shuffle, space } = style;
  if (typeof value === "string") return JSON.stringify(PROSE.test(key) && next() < 0.5 ? prose : value);
  if (Array.isArray(value)) return `[${value.map((item) => serializeVariant(item, "", style)).join(`,${space}`)}]`;
  if (typeof value !== "object" || value === null) return JSON.stringify(value);
  const fields = Object.entries(value).map(([name, item]) => [
    shuffle ? next() : 0,
    `"${name}":${space}${serializeVariant(item, name, style)}`,
  ]);
  return `{${fields
    .sort(([a], [b]) => a - b)
    .map(([, field]) => field)
    .join(`,${space}`)}}`;
}

test("skipping and clipping give the events and the state of a plain JSON.parse of every line", async () => {
  const style = fc.record({
    seed: fc.nat(),
    prose: text,
    shuffle: fc.boolean(),
    space: fc.constantFrom("", "", " "),
    escapes: fc.boolean(),
  });
  await fc.assert(
    fc.asyncProperty(fc.constantFrom(...transcripts), style, async (path, { seed, escapes, ...rest }) => {
      const [, root, agent] = /(.*\/(claude|codex)\/\w+)\//.exec(path);
      const [source] = getAgentAdapter(agent).sources;
      const [optimized, plain] = await Array.fromAsync([0, 1], async () => ({
        parser: await source.createParser({ root, path }),
        sink: createRecordingSink(),
      }));
      const next = createSeededRandom(seed);
      for (const original of readFileSync(path, "utf8").trimEnd().split("\n")) {
        const json = serializeVariant(JSON.parse(original), "", { ...rest, next });
        const line = escapes
          ? escapeJson(json).replaceAll('"type"', () => (next() < 0.2 ? '"typ\\u0065"' : '"type"'))
          : json;
        expect(parseLine(optimized.parser, toByteString(Buffer.from(line)), optimized.sink)).toBe("intact");
        plain.parser.parseRecord(JSON.parse(line), plain.sink);
      }
      expect(optimized.sink.events).toEqual(plain.sink.events);
      expect(optimized.parser.state).toEqual(plain.parser.state);
    }),
    { numRuns: 400 },
  );
});
