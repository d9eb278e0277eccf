import { expect, test } from "vitest";
import { applySplices, invertSplices } from "../../../../daemon/agents/config/format.ts";
import { jsonFormat } from "../../../../daemon/agents/config/json.ts";
import { joinKeyPath, nestedJsonFormat } from "../../../../daemon/agents/config/nested-json.ts";
import { tomlFormat } from "../../../../daemon/agents/config/toml.ts";

const FORMATS = { json: jsonFormat, toml: tomlFormat };
const edit = (format, text, value) => applySplices(text, FORMATS[format].buildEditSplices(text, "k", value));

test.each([
  ["json", "{}\n", '{\n  "k": 5\n}\n'],
  ["json", '{"a":[1,2]}', '{"k": 5, "a":[1,2]}'],
  [
    "json",
    '\ufeff{ // top\r\n\t// about a\r\n\t"a": { "k": 1 },\r\n}',
    '\ufeff{ // top\r\n\t"k": 5,\r\n\t// about a\r\n\t"a": { "k": 1 },\r\n}',
  ],
  ["json", '{ "k" :  400000 /* mine */ }', '{ "k" :  5 /* mine */ }'],
  ["toml", "", "k = 5\n"],
  ["toml", "#:schema x\r\n# about a\r\n[a]\r\nk = 1", "#:schema x\r\nk = 5\r\n# about a\r\n[a]\r\nk = 1"],
  [
    "toml",
    's = """\nk = 1\n"""\n"k"  = 200_000 # mine\n[a]\nk = 2',
    's = """\nk = 1\n"""\n"k"  = 5 # mine\n[a]\nk = 2',
  ],
])("%s: setting a key in %j gives %j, and is undone exactly", (format, text, expected) => {
  expect(edit(format, text, 5)).toBe(expected);
  expect(applySplices(expected, invertSplices(FORMATS[format].buildEditSplices(text, "k", 5)))).toBe(text);
});

test.each([
  ["json", '{\n  "k": 5,\n  // about a\n  "a": 1\n}', '{\n  // about a\n  "a": 1\n}'],
  ["json", '{\n  "a": 1, // about a\n  "k": 5\n}', '{\n  "a": 1 // about a\n}'],
  ["toml", "# top\nk = 5\n[a]\nk = 5\n", "# top\n[a]\nk = 5\n"],
])("%s: removing the key from %j gives %j", (format, text, expected) => {
  expect(edit(format, text, undefined)).toBe(expected);
});

test.each([
  ['{"z": 1}', '{"a": {"x/gpt-5.5":{"k":5}}, "z": 1}', { z: 1 }],
  ['{"a": {"b": 1}}', '{"a": {"x/gpt-5.5": {"k":5}, "b": 1}}', { a: { b: 1 } }],
  ['{"a": {}}', '{"a": {\n  "x/gpt-5.5": {"k":5}\n}}', { a: {} }],
  [
    '{"a": {"x/gpt-5.5": {"k": 9 /* mine */}}}',
    '{"a": {"x/gpt-5.5": {"k": 5 /* mine */}}}',
    { a: { "x/gpt-5.5": {} } },
  ],
])("nested JSON: setting a key in %j gives %j, and removing it leaves %j", (text, expected, remaining) => {
  const key = joinKeyPath("a", "x/gpt-5.5", "k");
  expect(applySplices(text, nestedJsonFormat.buildEditSplices(text, key, 5))).toBe(expected);
  expect(nestedJsonFormat.parse(expected)[key]).toBe(5);
  const removal = nestedJsonFormat.buildEditSplices(
    expected,
    key,
    undefined,
    nestedJsonFormat.countMissingParents(text, key),
  );
  expect(jsonFormat.parse(applySplices(expected, removal))).toEqual(remaining);
});
