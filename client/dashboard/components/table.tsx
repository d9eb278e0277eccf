import type { ComponentChildren } from "preact";
import { useRef, useState } from "preact/hooks";

interface TableProps<Row> {
  class?: string;
  rows: readonly Row[];
  /** A heading that starts with ">" aligns its column to the right. */
  columns: Record<string, (row: Row) => ComponentChildren>;
  /** Set if live updates add or remove rows. Rows then keep their order while the table has hover or focus. */
  getRowKey?(row: Row): string;
}

/** In a narrow window each row becomes a card, unless the table has at most four columns and no bar or button. */
export function Table<Row>({ class: className, rows: currentRows, columns, getRowKey }: TableProps<Row>) {
  const table = useRef<HTMLTableElement>(null);
  const shownRows = useRef(currentRows);
  const [, setRenderCount] = useState(0);
  const scheduleRender = () => setTimeout(() => setRenderCount((count) => count + 1));
  const currentRowsByKey = new Map(currentRows.map((row, index) => [getRowKey?.(row) ?? `${index}`, row]));
  if (getRowKey && table.current?.matches(":hover, :focus-within")) {
    const shownRowsByKey = new Map(shownRows.current.map((row) => [getRowKey(row), row]));
    shownRows.current = [...new Map([...shownRowsByKey, ...currentRowsByKey]).values()];
  } else shownRows.current = currentRows;

  const cells = Object.entries(columns).map(([heading, renderCell]) => ({
    name: heading.replace(/^>/, ""),
    align: heading.startsWith(">") ? "right" : undefined,
    renderCell,
  }));
  return (
    <table ref={table} class={className} onPointerLeave={scheduleRender} onFocusOut={scheduleRender}>
      <thead>
        <tr>
          {cells.map(({ name, align }) => (
            <th key={name} scope="col" class={align}>
              {name}
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {shownRows.current.map((row, index) => {
          const key = getRowKey?.(row) ?? `${index}`;
          return (
            <tr key={key} class={currentRowsByKey.has(key) ? undefined : "removed"}>
              {cells.map(({ name, align, renderCell }) => (
                <td key={name} class={align} data-name={name}>
                  <div>{renderCell(row)}</div>
                </td>
              ))}
            </tr>
          );
        })}
      </tbody>
    </table>
  );
}
