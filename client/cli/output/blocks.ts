import { sanitizeText } from "../../../proto/format.ts";
import { formatTable, joinParagraphs } from "./text.ts";

export interface Table {
  title?: string;
  /** A heading that starts with ">" aligns its column to the right. */
  headings: string[];
  rows: string[][];
}

/** A paragraph or a table. Falsy blocks and empty tables are left out. */
export type Block = string | Table | false | null | undefined;

export function formatBlocks(blocks: Block[], format: "text" | "markdown" = "text"): string {
  const formatParagraph = (text: string) =>
    text
      .split("\n")
      .map(format === "text" ? sanitizeText : escapeMarkdown)
      .join(format === "text" ? "\n" : "  \n");
  return joinParagraphs(
    ...blocks.map((block) => {
      if (!block || typeof block === "string") return block ? formatParagraph(block) : null;
      const { title, headings, rows } = block;
      if (rows.length === 0) return null;
      if (format === "text") return `${title ? `${sanitizeText(title)}\n` : ""}${formatTable(headings, rows)}`;
      const formatRow = (cells: string[]) => `| ${cells.join(" | ")} |`;
      const lines = [
        headings.map((heading) => heading.replace(/^>/, "")),
        headings.map((heading) => (heading[0] === ">" ? "---:" : "---")),
        ...rows.map((row) => row.map(escapeMarkdown)),
      ];
      return `${title ? `**${escapeMarkdown(title)}**\n\n` : ""}${lines.map(formatRow).join("\n")}`;
    }),
  );
}

/** Labels, branches and paths are users' text, which must not become markup or a link. */
const escapeMarkdown = (text: string) => sanitizeText(text).replace(/[\\`*_[\]<>|~&]|^[#+-](?= )/g, "\\$&");
