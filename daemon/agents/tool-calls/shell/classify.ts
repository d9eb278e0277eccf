import { basename } from "node:path";
import { type Command, forEachChild, type Word as Parsed, parse, type Redirection, type SyntaxNode } from "unbash";
import type { CallEffect, CallKind } from "../../../model/events.ts";
import { createToolCallEffect, listPatchedFiles, resolvePaths } from "../effects.ts";
import { getKnownProgramName } from "./program-names.ts";
import { classifyProgramFileAccess, type Word } from "./programs.ts";
import { parseSimplePipelines } from "./simple-parser.ts";

/** `cd` changes `cwd` for the rest of its shell; it is null once it cannot be determined. */
interface Shell {
  cwd: string | null;
  depth: number;
}

const SHELLS = /^(ba|z|da|k)?sh$/;
const WRAPPERS = new Set([
  "env",
  "sudo",
  "time",
  "timeout",
  "nice",
  "nohup",
  "command",
  "exec",
  "stdbuf",
  "xargs",
  "rtk",
]);
const TEMPORARY_PATH = /^\/(dev|tmp|private\/tmp|var\/tmp|(private\/)?var\/folders)(\/|$)/;
const KIND_PRECEDENCE: CallKind[] = ["run", "search", "read", "edit"];
const MAX_NESTING = 4;
/** Past these limits the work would be quadratic, so the script or command is not analyzed. */
const MAX_EXPANSIONS = 1000;
const MAX_WORDS = 500;
const MAX_PATHS = 500;

/** What a shell command, given as a script or as an argument vector, reads and writes. */
export function classifyShellCommand(command: string | readonly string[], cwd: string | null): CallEffect {
  const walker = new ScriptWalker(cwd);
  const shell = { cwd, depth: 0 };
  if (typeof command === "string") walker.visitScript(command, shell);
  else
    walker.visitWords(
      command.map((text) => ({ text, literal: true })),
      shell,
      false,
      "",
    );
  return walker.effect;
}

class ScriptWalker {
  readonly effect = createToolCallEffect("run", { shell: true });
  readonly #project: string | null;

  constructor(project: string | null) {
    this.#project = project;
  }

  visitScript(script: string, shell: Shell): void {
    const pipelines = parseSimplePipelines(script);
    if (!pipelines && script.split(/[$<>]\(|\$\{/, MAX_EXPANSIONS + 1).length <= MAX_EXPANSIONS) {
      const tree = parse(script);
      // In a script that does not parse, any word may be mistaken for a path.
      if (!tree.errors?.length) this.visitNode(tree, shell, false);
    }
    for (const commands of pipelines ?? []) {
      this.#updateHasLaterCommand();
      for (const words of commands)
        this.visitWords(words, commands.length > 1 ? { ...shell } : shell, words !== commands[0], "");
    }
  }

  visitNode(node: SyntaxNode, shell: Shell, piped: boolean): void {
    switch (node.type) {
      case "Command":
        this.#visitCommand(node, shell, piped);
        break;
      case "Pipeline":
        for (const [index, command] of node.commands.entries())
          this.visitNode(command, { ...shell }, piped || index > 0);
        break;
      case "Subshell":
        this.visitNode(node.body, { ...shell }, piped);
        break;
      case "Redirected":
        this.#visitRedirects(node.redirects, shell);
        this.visitNode(node.command, shell, piped);
        break;
      // A substitution's output goes to the command, not to the model, and a function body may never run.
      case "Word":
      case "Function":
        break;
      default:
        forEachChild(node, (child) => this.visitNode(child, shell, piped));
    }
  }

  visitWords(words: Word[], shell: Shell, piped: boolean, stdin: string): void {
    const [first, ...args] = words;
    if (!first || words.length > MAX_WORDS) return;
    const program = getProgramName(first.text);
    if (program === "cd" || program === "pushd" || program === "popd") {
      const target = args.at(-1);
      shell.cwd = target?.literal && target.text !== "-" ? (resolvePaths([target.text], shell.cwd)[0] ?? null) : null;
    } else if (SHELLS.test(program)) {
      const script = getInlineShellScript(args, stdin);
      if (shell.depth < MAX_NESTING) this.visitScript(script, { ...shell, depth: shell.depth + 1 });
    } else if (WRAPPERS.has(program)) {
      const inner = args.findIndex(({ text }) => !/^(-|\d|\{\}$|\w+=)/.test(text));
      if (inner < 0 || (program === "command" && inner > 0)) return;
      // The word after an option such as `sudo -u` or `exec -a` is its value, not the program.
      if (/^-[aCgIu]$/.test(args[inner - 1]?.text ?? "")) return;
      // xargs adds operands that the command line does not show.
      const implicitOperands = program === "xargs" ? [{ text: "?", literal: false }] : [];
      this.visitWords([...args.slice(inner), ...implicitOperands], shell, piped && program !== "xargs", stdin);
    } else {
      this.#visitProgram(program, args, shell, piped, stdin);
    }
  }

  #visitCommand(command: Command, shell: Shell, piped: boolean): void {
    if (!piped) this.#updateHasLaterCommand();
    const { stdin, source } = this.#visitRedirects(command.redirects, shell);
    if (!command.name) return;
    const args = command.args.map((arg) =>
      arg.type === "Word" ? toShellWord(arg) : { text: arg.text, literal: false },
    );
    const name = toShellWord(command.name);
    const readsRedirect =
      source && classifyProgramFileAccess(getProgramName(name.text), [...args, source], false, "").kind === "read";
    this.visitWords(readsRedirect ? [name, ...args, source] : [name, ...args], shell, piped || stdin !== "", stdin);
  }

  #visitProgram(program: string, args: Word[], shell: Shell, piped: boolean, stdin: string): void {
    if (!piped) this.effect.program ??= getKnownProgramName(program, args[0]?.text);
    const action = classifyProgramFileAccess(program, args, piped, stdin);
    if (action.kind === "search") this.#mergeCallKind("search");
    else if (action.kind === "edit") this.#recordEditedFiles(action.files, shell);
    else if (action.kind === "patch") {
      this.#mergeCallKind("edit");
      addUniquePaths(this.effect.writes, listPatchedFiles(args[0]?.text ?? stdin, shell.cwd));
    } else if (action.kind === "read") {
      this.#mergeCallKind("read");
      this.effect.partial ||= action.partial;
      addUniquePaths(this.effect.reads, resolveLiteralPaths(action.files, shell));
    } else if (piped && this.effect.kind === "read") {
      // As in `nl -ba file | sed -n 1,20p`: the model sees only part of what was read.
      this.effect.partial = true;
    }
    if (program === "find") {
      const exec = args.findIndex(({ text }) => text === "-exec");
      if (exec >= 0)
        this.visitWords(
          args.slice(exec + 1).map(({ text }) => ({ text, literal: false })),
          shell,
          false,
          "",
        );
    }
  }

  #visitRedirects(redirects: readonly Redirection[], shell: Shell): { stdin: string; source: Word | null } {
    let stdin = "";
    let source: Word | null = null;
    for (const redirect of redirects) {
      if (redirect.type === "HereDoc") stdin = redirect.body.text;
      else if (redirect.type === "HereString") stdin = redirect.target?.value ?? "";
      else if (!redirect.target) continue;
      else if (redirect.operator === "<") source = toShellWord(redirect.target);
      else if (/^&?>[>|]?$/.test(redirect.operator)) {
        const { descriptor } = redirect;
        const isOutput = !descriptor || (descriptor.type === "FileDescriptor" && descriptor.value === 1);
        const target = toShellWord(redirect.target);
        // A target such as "$LOG" is more often a scratch file than a source file.
        if (isOutput && !target.text.startsWith("$")) this.#recordEditedFiles([target], shell);
      }
    }
    return { stdin, source };
  }

  /** Writing to `/dev/null` or to a temporary directory is not an edit, unless the project is there. */
  #recordEditedFiles(files: Word[], shell: Shell): void {
    const isTemporary = (path: string) => TEMPORARY_PATH.test(path) && !path.startsWith(`${this.#project}/`);
    const targets = files.filter((file) => !isTemporary(resolveLiteralPaths([file], shell)[0] ?? file.text));
    if (targets.length === 0 && files.length > 0) return;
    this.#mergeCallKind("edit");
    addUniquePaths(this.effect.writes, resolveLiteralPaths(targets, shell));
  }

  /** Called before each command, whose exit status replaces that of the previous one. */
  #updateHasLaterCommand(): void {
    this.effect.hasLaterCommand = this.effect.kind === "read" || this.effect.kind === "edit";
  }

  #mergeCallKind(kind: CallKind): void {
    if (KIND_PRECEDENCE.indexOf(kind) >= KIND_PRECEDENCE.indexOf(this.effect.kind)) this.effect.hasLaterCommand = false;
    if (kind !== "edit") this.effect.inspects = true;
    if (KIND_PRECEDENCE.indexOf(kind) > KIND_PRECEDENCE.indexOf(this.effect.kind)) this.effect.kind = kind;
  }
}

/** Empty for a script of the user's, whatever its name, since its arguments may be any text. */
const getProgramName = (word: string) =>
  word.includes("/") && !/^\/(.*\/)?s?bin\/[^/]+$/.test(word) ? "" : basename(word);

/** The script that a shell runs. Empty if it is in a file: the later arguments and the input are then that script's data. */
function getInlineShellScript(args: Word[], stdin: string): string {
  const operandIndex = args.findIndex(
    ({ text }, index) => !/^[-+]/.test(text) && !/^[-+][a-z]*o$/i.test(args[index - 1]?.text ?? ""),
  );
  if (operandIndex < 0) return stdin;
  const isInline = args.slice(0, operandIndex).some(({ text }) => /^-[a-z]*c[a-z]*$/.test(text));
  return isInline ? (args[operandIndex]?.text ?? "") : "";
}

function toShellWord(word: Parsed): Word {
  const literal = (word.parts ?? []).every((part) =>
    part.type === "DoubleQuoted"
      ? part.parts.every((inner) => inner.type === "Literal")
      : part.type === "Literal" || part.type === "SingleQuoted" || part.type === "AnsiCQuoted",
  );
  return { text: word.value, literal };
}

function resolveLiteralPaths(words: Word[], shell: Shell): string[] {
  return resolvePaths(
    words.filter((word) => word.literal).map((word) => word.text),
    shell.cwd,
  );
}

function addUniquePaths(paths: string[], newPaths: string[]): void {
  for (const path of newPaths) if (paths.length < MAX_PATHS && !paths.includes(path)) paths.push(path);
}
