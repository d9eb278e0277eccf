// What well-known programs do with their arguments. A word is treated as a path only where the program's grammar says
// so: patterns and scripts are users' text, and must not reach the store.

export interface Word {
  text: string;
  /** It has no variable, glob or substitution, so its text is what the program received. */
  literal: boolean;
}

export type Action =
  | { kind: "read"; files: Word[]; partial: boolean }
  | { kind: "edit"; files: Word[] }
  | { kind: "search" | "patch" | "nothing" };

interface Grammar {
  /** Short options that take a value, and those that take none. */
  valued: string;
  plain: string;
  /** The first operand is a script, unless one of these options gave it. */
  scriptFrom?: string;
}

const CAT: Grammar = { valued: "", plain: "AbeEnstTuv" };
/** Any option of these may take a pattern or a format. */
const VIEWER: Grammar = { valued: "", plain: "" };
const HEAD_OR_TAIL: Grammar = { valued: "nc", plain: "qvzfF0123456789" };
const SED: Grammar = { valued: "ef", plain: "nErsuzi", scriptFrom: "ef" };
const PERL: Grammar = { valued: "eEMI", plain: "pnlaiw0123456789", scriptFrom: "eE" };
const AWK: Grammar = { valued: "Ffv", plain: "", scriptFrom: "f" };
const JQ: Grammar = { valued: "f", plain: "rcjsSeRMC", scriptFrom: "f" };
const COPY: Grammar = { valued: "", plain: "aRrfinpuv" };

const READERS = new Map<string, Grammar>([
  ...["tac", "bat", "less", "more", "strings", "xxd", "od", "hexdump"].map((program) => [program, VIEWER] as const),
  ["cat", CAT],
  ...["awk", "gawk", "mawk"].map((program) => [program, AWK] as const),
  ["nl", { valued: "bdfhilnsvw", plain: "p" }],
  ["cut", { valued: "bcdf", plain: "s" }],
  ["head", HEAD_OR_TAIL],
  ["tail", HEAD_OR_TAIL],
  ["sed", SED],
  ["gsed", SED],
  ["jq", JQ],
]);
const PARTIAL_READERS = new Set([HEAD_OR_TAIL, SED, AWK, JQ]);
const WHOLE_EXPANSION = /^(\$(\w+|[@*]|\{[^}]*\}|\(.*\))|`.*`)$/s;
const HARMLESS_OPTION = /^--(\w[\w-]*=.*|quiet|silent|in-place|regexp-extended|number|append|raw-output|force)$/s;

/** These filter their input when piped, and search the project otherwise. */
const FILTERS = new Set(["grep", "egrep", "fgrep", "rg", "ag", "ack", "ugrep", "wc", "yq"]);
const LISTERS = new Set(["find", "fd", "fdfind", "ls", "eza", "tree", "stat", "file", "du", "diff", "ast-grep"]);
const GIT_INSPECTION_VERBS = new Set(["grep", "ls-files", "ls-tree", "show", "diff", "log", "blame", "cat-file"]);
const INTERPRETER = /^(python[\d.]*|node|ruby)$/;

export function classifyProgramFileAccess(program: string, args: Word[], piped: boolean, stdin: string): Action {
  const grammar = READERS.get(program);
  if (grammar === SED || program === "perl") {
    const inPlace = args.some(({ text }) => /^(-[nErsuzpl0-9]*i|--in-place)/.test(text));
    // On BSD the word after a bare -i is a backup suffix, and the script comes after that.
    const after = args[args.findIndex(({ text }) => /^-\w*i$/.test(text)) + 1]?.text ?? "";
    const mayBeSuffix = grammar === SED && /^(~|[._]?[a-zA-Z]\w*)$/.test(after);
    const hasFileOperands = grammar === SED ? !mayBeSuffix : doesPerlOpenOperands(args);
    if (inPlace)
      return { kind: "edit", files: !hasFileOperands ? [] : (parseFileOperands(args, grammar ?? PERL) ?? []) };
  }
  if (grammar) {
    const files = parseFileOperands(args, grammar);
    const readsFiles = files ? files.length > 0 : !piped;
    if (readsFiles && grammar === AWK && mayUseOperandsAsText(args)) return { kind: "read", files: [], partial: true };
    return readsFiles
      ? { kind: "read", files: files ?? [], partial: PARTIAL_READERS.has(grammar) }
      : { kind: "nothing" };
  }
  if (FILTERS.has(program)) return { kind: piped ? "nothing" : "search" };
  if (LISTERS.has(program)) return { kind: "search" };
  if (INTERPRETER.test(program)) return classifyInlineScriptFileAccess(args, stdin);
  switch (program) {
    case "apply_patch":
    case "applypatch":
      return { kind: "patch" };
    case "patch":
      return { kind: "edit", files: [] };
    case "tee": {
      const files = parseFileOperands(args, COPY) ?? [];
      return files.length > 0 ? { kind: "edit", files } : { kind: "nothing" };
    }
    case "cp":
    case "mv":
      return { kind: "edit", files: parseFileOperands(args, COPY)?.slice(-1) ?? [] };
    case "reckon": {
      const [command, verb, file] = args.filter(({ text }) => text !== "--json");
      const readsNote = command?.text === "notes" && verb?.text === "section" && file && !file.text.startsWith("-");
      return readsNote ? { kind: "read", files: [file], partial: true } : { kind: "nothing" };
    }
    case "git":
      return classifyGitFileAccess(args.map(({ text }) => text));
    default:
      return { kind: "nothing" };
  }
}

/** Only with `-n` or `-p` does perl open its operands. Options that follow a script file are that script's own. */
function doesPerlOpenOperands(args: Word[]): boolean {
  const scriptIndex = args.findIndex(({ text }) => !text.startsWith("-"));
  const options = args.slice(0, scriptIndex).map(({ text }) => text);
  return /^-\w*[eE]$/.test(options.at(-1) ?? "") && options.some((option) => /^-[alw\d]*[np]/.test(option));
}

/** A `BEGIN` block may exit before any operand is opened, and a program that is not shown may do anything. */
const mayUseOperandsAsText = (args: Word[]) =>
  args.some(({ text }) => /BEGIN|ARG[VC]|^-f|^--|^\$\{?[a-zA-Z_]/.test(text));

/** The file operands, or null if an unknown option makes them ambiguous. */
function parseFileOperands(args: Word[], grammar: Grammar): Word[] | null {
  const found: Word[] = [];
  let needsScript = grammar.scriptFrom !== undefined;
  let options = true;
  let isValue = false;
  for (const word of args) {
    const { text } = word;
    if (isValue) isValue = false;
    else if (text.startsWith("+")) return null;
    // A variable may hold an option, whose value or script the next word then is.
    else if (grammar.valued !== "" && word !== args.at(-1) && !word.literal && WHOLE_EXPANSION.test(text)) return null;
    // BSD sed takes its backup suffix as a word of its own: -i ''
    else if (text === "" || text === "-") continue;
    else if (!options || !text.startsWith("-")) found.push(word);
    else if (text === "--") options = false;
    else if (text.startsWith("--")) {
      if (!HARMLESS_OPTION.test(text)) return null;
      if (/^--(expression|file)=/.test(text)) needsScript = false;
    } else {
      for (let index = 1; index < text.length; index++) {
        const letter = text.charAt(index);
        if (grammar.scriptFrom?.includes(letter)) needsScript = false;
        if (grammar.valued.includes(letter)) isValue = index === text.length - 1;
        else if (!grammar.plain.includes(letter)) return null;
        else if (letter !== "i" || text.charAt(index + 1) !== ".") continue;
        break;
      }
    }
  }
  return (needsScript ? found.slice(1) : found).filter(({ text }) => grammar !== AWK || !text.includes("="));
}

function classifyGitFileAccess(args: string[]): Action {
  const verb = args.find((arg, index) => !arg.startsWith("-") && !/^-[Cc]$/.test(args[index - 1] ?? ""));
  if (verb === "mv" || (verb === "apply" && !args.includes("--check"))) return { kind: "edit", files: [] };
  return { kind: GIT_INSPECTION_VERBS.has(verb ?? "") ? "search" : "nothing" };
}

/** Detects file reads and writes in inline Python, JavaScript or Ruby. The paths are not extracted. */
function classifyInlineScriptFileAccess(args: Word[], stdin: string): Action {
  const flag = args.findIndex(({ text }) => /^-[cep]$/.test(text));
  const script = flag < 0 ? stdin : (args[flag + 1]?.text ?? "");
  if (/\bopen\([^)\n]*,\s*(mode=)?["'][wax]|\.write_(text|bytes)\(|\bwriteFile(Sync)?\(|File\.write/.test(script)) {
    return { kind: "edit", files: [] };
  }
  const reads = /\bopen\(|\.read_text\(|\breadFile(Sync)?\(|File\.read/.test(script);
  return reads ? { kind: "read", files: [], partial: true } : { kind: "nothing" };
}
