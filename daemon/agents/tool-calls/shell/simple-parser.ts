import type { Word } from "./programs.ts";

// Most commands are plain words joined by pipes and `&&`. A regular expression reads those several times faster than
// the full parser, which takes everything else.

const WORD = /(?:[\w@%+=:,./^~*?-]|'[^']*'|"(?:[^"\\$`]|\\[^"\\$`\n])*")+/.source;
const HARMLESS_REDIRECT = /2>&1|[12]?> ?\/dev\/null/.source;
const TOKEN = new RegExp(`[ \\t]*(?:(?:${HARMLESS_REDIRECT}|(${WORD}))(?=[\\s;|]|&&|$)|(&&|\\|\\||[|;\\n]|$))`, "y");
const QUOTED = /'([^']*)'|"([^"]*)"/g;
const NOT_A_PROGRAM = /=|^(if|then|elif|else|fi|for|while|until|do|done|case|esac|in|select|function|time|coproc)$/;
const MAX_LENGTH = 4096;

/** A script as its pipelines, each a list of commands; null if it needs the full parser. */
export function parseSimplePipelines(script: string): Word[][][] | null {
  if (script.length > MAX_LENGTH) return null;
  const pipelines: Word[][][] = [];
  let commands: Word[][] = [];
  let words: Word[] = [];
  TOKEN.lastIndex = 0;
  for (let token = TOKEN.exec(script); token !== null; token = TOKEN.exec(script)) {
    const [, word, operator] = token;
    if (word !== undefined) {
      if (words.length === 0 && NOT_A_PROGRAM.test(word)) return null;
      words.push(unquoteWord(word));
    } else if (operator !== undefined) {
      if (words.length === 0) return operator === "" && commands.length === 0 ? pipelines : null;
      commands.push(words);
      words = [];
      if (operator === "|") continue;
      pipelines.push(commands);
      commands = [];
    } else if (words.length === 0) return null;
  }
  return null;
}

function unquoteWord(word: string): Word {
  if (!/['"*?]/.test(word)) return { text: word, literal: true };
  return { text: word.replace(QUOTED, "$1$2"), literal: !/[*?]/.test(word.replace(QUOTED, "")) };
}
