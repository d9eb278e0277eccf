import { readFileSync, statSync } from "node:fs";
import { parse } from "node:path";
import MiniSearch from "minisearch";
import type { PathFilter } from "../base/directory-walk.ts";
import { walkDirectory } from "../base/directory-walk.ts";
import type { SecretPredicate } from "../base/secrets.ts";
import { isMarkdownFileName } from "./notes-in-context.ts";
import { extractKeywords, extractTerms } from "./terms.ts";

export interface Match {
  path: string;
  score: number;
  bytes: number;
}

const MAX_SUGGESTIONS = 4;
const MAX_NOTE_BYTES = 1 << 20;
/** Search time grows with each term's document count, and the rarest terms decide the ranking. */
const MAX_TERMS = 24;
/** A term is a topic of a note that uses it this many times, and for this share of its terms. */
const TOPIC_THRESHOLD = { times: 3, share: 0.004 };

const isNotePath: PathFilter = (path, isDirectory) =>
  isDirectory ? !/\/(\.[^/]*|node_modules)$/.test(path) : isMarkdownFileName(path);

/** An in-memory BM25 index of the notes in some directories. */
export class NoteIndex {
  readonly #directories: string[];
  readonly #index: MiniSearch<{ id: string; terms: string[] }>;
  readonly #notes = new Map<
    string,
    { fileVersion: string; bytes: number; distinctTerms: string; topicTerms: string }
  >();
  /** The number of notes that contain each term. */
  readonly #documentCounts = new Map<string, number>();

  /** With `onlyForText`, only that text's terms are indexed. */
  constructor(directories: string[], onlyForText?: string) {
    const indexedTerms = onlyForText === undefined ? null : new Set(extractTerms(onlyForText));
    this.#directories = directories;
    this.#index = new MiniSearch({
      fields: ["terms"],
      stringifyField: (terms) => terms.join(" "),
      tokenize: (terms) => terms.split(" "),
      processTerm: (term) => (indexedTerms === null || indexedTerms.has(term) ? term : null),
    });
  }

  get size(): number {
    return this.#notes.size;
  }

  has(path: string): boolean {
    return this.#notes.has(path);
  }

  /** Indexes the changes on disk. Yields between notes. */
  *refresh(isSecret: SecretPredicate): Generator<void> {
    const missingPaths = new Set(this.#notes.keys());
    for (const directory of this.#directories) {
      for (const { paths } of walkDirectory(isNotePath, directory, true)) {
        for (const path of paths) {
          if (!isSecret(path) && this.#indexNote(path)) missingPaths.delete(path);
          yield;
        }
      }
    }
    for (const path of missingPaths) this.#removeNote(path);
  }

  search(text: string): Match[] {
    const keywords = extractKeywords(text);
    return this.#rankNotesByTerms(keywords.length > 0 ? keywords : extractTerms(text)).slice(0, MAX_SUGGESTIONS);
  }

  /**
   * The best notes that are relevant enough to suggest unasked: a prompt names one of the note's topics, or the note
   * has most of a prompt's keywords.
   */
  findRelevantNotes(prompts: string[], excludedPaths: Set<string>): Match[] {
    const keywords = prompts.map(extractKeywords);
    const isRelevant = ({ path, terms }: Match & { terms: string[] }) => {
      const topicTerms = this.#notes.get(path)?.topicTerms ?? "";
      const hasMostKeywords = (words: string[]) =>
        words.filter((word) => terms.includes(word)).length >= Math.max(2, 0.6 * words.length);
      return terms.some((term) => topicTerms.includes(` ${term} `)) || keywords.some(hasMostKeywords);
    };
    const found: Match[] = [];
    for (const match of this.#rankNotesByTerms([...new Set(keywords.flat())])) {
      // A note that scores far below the best is not worth its tokens.
      if (found.length === MAX_SUGGESTIONS || match.score < (found[0]?.score ?? 0) / 3) break;
      if (!excludedPaths.has(match.path) && isRelevant(match)) found.push(match);
    }
    return found;
  }

  #rankNotesByTerms(words: string[]): (Match & { terms: string[] })[] {
    const getDocumentCount = (term: string) => this.#documentCounts.get(term) ?? 0;
    const terms = words
      .filter(getDocumentCount)
      .sort((a, b) => getDocumentCount(a) - getDocumentCount(b))
      .slice(0, MAX_TERMS);
    const results = terms.length > 0 ? this.#index.search(terms.join(" ")) : [];
    // The library multiplies BM25 by the number of words that matched, which favours long notes.
    return results
      .map(({ id: path, score, queryTerms }) => ({
        path,
        score: score / queryTerms.length,
        bytes: this.#notes.get(path)?.bytes ?? 0,
        terms: queryTerms,
      }))
      .sort((a, b) => b.score - a.score);
  }

  /** False for a file that is too large, is not UTF-8, or cannot be read. */
  #indexNote(path: string): boolean {
    try {
      const stats = statSync(path);
      if (!stats.isFile() || stats.size > MAX_NOTE_BYTES) return false;
      const fileVersion = `${stats.ino} ${stats.size} ${stats.ctimeMs}`;
      if (this.#notes.get(path)?.fileVersion === fileVersion) return true;
      const text = new TextDecoder("utf-8", { fatal: true }).decode(readFileSync(path));
      // The file name and headings are indexed a second time, to weight them.
      const titles = extractTerms([parse(path).name, ...(text.match(/^#{1,6} .*/gm) ?? [])].join(" "));
      const terms = [...extractTerms(text), ...titles];
      const counts = new Map<string, number>();
      for (const term of terms) counts.set(term, (counts.get(term) ?? 0) + 1);
      const topicTerms = new Set([
        ...titles,
        ...[...counts].flatMap(([term, count]) =>
          count >= Math.max(TOPIC_THRESHOLD.times, TOPIC_THRESHOLD.share * terms.length) ? term : [],
        ),
      ]);
      this.#removeNote(path);
      this.#index.add({ id: path, terms });
      const distinctTerms = [...counts.keys()].join(" ");
      this.#notes.set(path, {
        fileVersion,
        bytes: stats.size,
        distinctTerms,
        topicTerms: ` ${[...topicTerms].join(" ")} `,
      });
      this.#updateDocumentCounts(distinctTerms, 1);
      return true;
    } catch {
      return false;
    }
  }

  #removeNote(path: string): void {
    const note = this.#notes.get(path);
    if (!note) return;
    this.#index.discard(path);
    this.#notes.delete(path);
    this.#updateDocumentCounts(note.distinctTerms, -1);
  }

  #updateDocumentCounts(distinctTerms: string, change: number): void {
    for (const term of distinctTerms.split(" ")) {
      const count = (this.#documentCounts.get(term) ?? 0) + change;
      if (count > 0) this.#documentCounts.set(term, count);
      else this.#documentCounts.delete(term);
    }
  }
}
