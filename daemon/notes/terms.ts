import { createRequire } from "node:module";

/** Removes case and Latin accents. Other scripts' combining marks change the letter, so they stay. */
export const foldCaseAndAccents = (text: string): string =>
  text
    .normalize("NFKD")
    .replace(/[\u0300-\u036f]/g, "")
    .normalize("NFC")
    .toLowerCase();

const UNSPACED = /[\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{scx=Thai}]/u.source;
const WORD = new RegExp(`[[${UNSPACED}]&&[\\p{L}\\p{M}]]+|[[\\p{L}\\p{N}\\p{M}]--[${UNSPACED}]]{2,40}`, "gv");
const IS_UNSPACED = new RegExp(`^${UNSPACED}`, "u");
const NO_CHARACTERS: string[] = [];

let stopWords: Set<string> | undefined;

/** The words of a text, in the singular. Scripts without spaces between words give character bigrams. */
export function extractTerms(text: string): string[] {
  const terms: string[] = [];
  for (const word of foldCaseAndAccents(text).match(WORD) ?? []) {
    const characters = word > "\u0e00" && IS_UNSPACED.test(word) ? [...word] : NO_CHARACTERS;
    if (characters.length < 2)
      terms.push(word.length > 3 && word.endsWith("s") && !word.endsWith("ss") ? word.slice(0, -1) : word);
    for (let index = 1; index < characters.length; index++) terms.push(`${characters[index - 1]}${characters[index]}`);
  }
  return terms;
}

/** A text's distinct terms, without stop words. Those are rare in notes, so BM25 alone would weight them highly. */
export function extractKeywords(text: string): string[] {
  if (!stopWords) {
    const lists: Record<string, string[]> = createRequire(import.meta.url)("stopwords-iso");
    stopWords = new Set(extractTerms(["en", "es", "zh"].flatMap((language) => lists[language] ?? []).join(" ")));
  }
  return [...new Set(extractTerms(text))].filter((term) => !stopWords?.has(term));
}
