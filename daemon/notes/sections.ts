import { readFileSync, statSync } from "node:fs";
import MarkdownIt from "markdown-it";
import { ReckonError } from "../../proto/error.ts";
import { foldCaseAndAccents } from "./terms.ts";

export interface Section {
  title: string;
  /** 1 for `#`; 0 for the text before the first heading. */
  level: number;
  /** Its lines, from 1, with those of its subsections. */
  from: number;
  to: number;
  /** The titles above it, and its own. */
  titlePath: string[];
}

export interface Note {
  lines: string[];
  sections: Section[];
}

const PREAMBLE_TITLE = "(top)";
const MAX_NOTE_BYTES = 16 << 20;
/** A rule at the top of a note opens front matter only if keys follow it at once, perhaps after comments. */
const FRONT_MATTER =
  /^(---|\+\+\+)[ \t]*\n(?:#.*\n)*(?:(?:[^\s:=#][^\n:=]*(?::(?=\s)|=)|\[\w).*\n(?:.*\n)*?)?(?:\1|\.\.\.)[ \t]*(?:\n|$)/;

/** On many keyboard layouts the modifier for # is still held for the space after it, which types U+00A0. */
const HEADING_NO_BREAK_SPACE = /(?<=^#{1,6})\u00a0/gm;

export function readAndParseNote(path: string): Note {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats?.isFile())
    throw new ReckonError("not_found", `${path}: ${stats ? "is not a file" : "there is no such file"}`);
  if (stats.size > MAX_NOTE_BYTES) throw new ReckonError("too_large", `${path}: is over ${MAX_NOTE_BYTES >> 20} MB`);
  const bytes = readFileSync(path);
  try {
    return parseNote(new TextDecoder("utf-8", { fatal: true }).decode(bytes));
  } catch {
    throw new ReckonError("invalid", `${path}: is not UTF-8 text; save it as UTF-8`);
  }
}

export function parseNote(raw: string): Note {
  const text = raw.replace(/\r\n?/g, "\n");
  const lines = text.replace(/\n$/, "").split("\n");
  // Blanking the front matter keeps the line numbers, and removes lines that resemble headings.
  const body = text.replace(FRONT_MATTER, (matter) => matter.replace(/.+/g, ""));
  const tokens = new MarkdownIt({ html: true }).parse(body.replace(HEADING_NO_BREAK_SPACE, " "), {});

  const sections: Section[] = [];
  const openSections: Section[] = [];
  for (const [index, { type, level: depth, tag, map }] of tokens.entries()) {
    if (!map || depth > 0 || (type !== "heading_open" && index > 0)) continue;
    const [level, from] = [type === "heading_open" ? Number(tag.slice(1)) : 0, map[0] + 1];
    for (
      let last = openSections.at(-1);
      last && (last.level >= level || last.level === 0);
      last = openSections.at(-1)
    ) {
      last.to = from - 1;
      openSections.pop();
    }
    const words = tokens[index + 1]?.children?.map(({ type, content }) =>
      type === "html_inline" ? "" : type === "softbreak" ? " " : content,
    );
    const title = level === 0 ? PREAMBLE_TITLE : (words?.join("").trim() ?? "");
    const section = {
      title,
      level,
      from,
      to: lines.length,
      titlePath: [...(openSections.at(-1)?.titlePath ?? []), title],
    };
    sections.push(section);
    openSections.push(section);
  }
  return { lines, sections };
}

export const getSectionText = ({ lines }: Note, { from, to }: Pick<Section, "from" | "to">): string =>
  `${lines.slice(from - 1, to).join("\n")}\n`;

/** By its whole title, else by `Parent > Title`, else by its first line as `@12`, else by part of its title. */
export function findSection({ sections }: Note, query: string): Section {
  const normalizeTitle = (text: string) =>
    foldCaseAndAccents(text)
      .replace(/[`*]/g, "")
      .replace(/[‘’“”"]/g, "'")
      .replace(/\p{Pd}/gu, "-")
      .replace(/\s+/g, " ")
      .trim();
  const normalizedQuery = normalizeTitle(query.replace(/^#+ /, ""));
  const steps = normalizedQuery.split(" > ");
  const matchers = [
    ({ title }: Section) => title.normalize().toLowerCase() === query.normalize().toLowerCase(),
    ({ title }: Section) => normalizeTitle(title) === normalizedQuery,
    ({ title, titlePath }: Section) =>
      normalizeTitle(title) === steps.at(-1) && steps.every((step) => titlePath.map(normalizeTitle).includes(step)),
    ({ from }: Section) => normalizedQuery === `@${from}`,
    ({ title }: Section) => normalizedQuery !== "" && normalizeTitle(title).includes(normalizedQuery),
  ];
  const [first, ...others] =
    matchers.map((matches) => sections.filter(matches)).find((found) => found.length > 0) ?? [];
  if (!first) throw new ReckonError("not_found", `no section is called "${query}"; "reckon notes map" lists them`);
  if (others.length === 0) return first;
  const choices = [first, ...others].map(({ titlePath, from }) => `"${titlePath.join(" > ")}" (@${from})`);
  throw new ReckonError("invalid", `title: is ambiguous; choose one of ${choices.join(", ")}`);
}

export interface NoteSections {
  lineCount: number;
  sections: Section[];
  findSection(title: string): Section;
  getText(lineRange: Pick<Section, "from" | "to">): string;
}

export function readNoteSections(path: string): NoteSections {
  const note = readAndParseNote(path);
  return {
    lineCount: note.lines.length,
    sections: note.sections,
    findSection: (title) => findSection(note, title),
    getText: (lineRange) => getSectionText(note, lineRange),
  };
}
