import { stringify } from "csv-stringify/sync";
import { sanitizeText } from "../../../proto/format.ts";

/** Rows for a spreadsheet, in which no text can become a formula. */
export const formatCsv = (rows: object[], columns: readonly string[]): string =>
  stringify(rows, {
    columns,
    escape_formulas: true,
    // Unquoted, "a;=1+1" would be two cells wherever a semicolon separates them.
    quoted_string: true,
    cast: {
      boolean: (value) => ({ value: String(value), quoted_string: false }),
      string: process.stdout.isTTY ? sanitizeText : String,
    },
  });

/** A table with a header. A nested field's column is its dotted path. */
export function formatCsvTable(rows: object[]): string {
  const listColumns = (value: unknown, path: string): string[] =>
    typeof value === "object" && value !== null
      ? Object.entries(value).flatMap(([name, field]) => listColumns(field, path ? `${path}.${name}` : name))
      : [path];
  const columns = [...new Set(rows.flatMap((row) => listColumns(row, "")))];
  return `${columns.join()}\n${formatCsv(rows, columns)}`.trimEnd();
}
