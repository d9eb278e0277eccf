import { createRequire } from "node:module";
import { formatCompact, sanitizeText } from "../../../proto/format.ts";

/** JSON.stringify escapes only C0 control characters. The other unprintable ones are escaped here. */
export const formatJson = (value: unknown, indent = 2, orderedKeys?: string[]): string =>
  JSON.stringify(value, orderedKeys, indent).replace(/[^\n -~]/g, (character) =>
    sanitizeText(character) === character ? character : `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );

/** Aligned columns. A heading that starts with ">" aligns its column to the right. */
export function formatTable(headings: string[], rows: string[][]): string {
  return alignColumns(
    [headings.map((heading) => heading.replace(/^>/, "")), ...rows],
    (column) => headings[column]?.[0] === ">",
  );
}

/** One name and value per line. Pairs with no value are omitted. */
export function formatNameValueLines(pairs: [string, string | null | undefined | false][]): string {
  return alignColumns(
    pairs.flatMap(([name, value]) => (value ? [[name, value]] : [])),
    () => false,
  );
}

export const joinParagraphs = (...parts: (string | false | null)[]): string => parts.filter(Boolean).join("\n\n");

/** Loading string-width takes longer than formatting a table, and ASCII text does not need it. */
function getDisplayWidth(text: string): number {
  if (/^[ -~]*$/.test(text)) return text.length;
  const library: typeof import("string-width") = createRequire(import.meta.url)("string-width");
  return library.default(text);
}

function alignColumns(rows: string[][], isRight: (column: number) => boolean): string {
  const cells = rows.map((row) => row.map(sanitizeText).map((text) => ({ text, width: getDisplayWidth(text) })));
  const widths: number[] = [];
  for (const row of cells)
    for (const [column, { width }] of row.entries()) widths[column] = Math.max(widths[column] ?? 0, width);
  const padCell = ({ text, width }: { text: string; width: number }, column: number) => {
    const space = " ".repeat((widths[column] ?? 0) - width);
    return isRight(column) ? space + text : text + space;
  };
  return cells.map((row) => row.map(padCell).join("  ").trimEnd()).join("\n");
}

/** A modelled figure always has a "~" prefix, and a measured one never does. */
export const formatModelledCount = (value: number): string => `~${formatCompact(value)}`;

export const getErrorMessage = (error: unknown): string => (error instanceof Error ? error.message : String(error));
