import { existsSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import type { Env } from "../../../proto/home.ts";
import { resolveEnvPaths } from "../../../proto/home.ts";
import { listDirectoryEntries } from "../../base/directory-walk.ts";
import { asObject } from "../../base/json.ts";
import type { JsonlSource } from "../adapter.ts";
import { joinTextBlocks, readJsonlPrompts } from "../sources/prompts.ts";
import type { ClaudeState } from "./parser.ts";
import { classifyUserLine } from "./prompts.ts";
import { getProjectSlug } from "./transcript-path.ts";

export const getConfigDirectories = (env: Env): string[] =>
  resolveEnvPaths(env.CLAUDE_CONFIG_DIR || "~/.claude,~/.config/claude", env);

export const claudeSource: JsonlSource<ClaudeState> = {
  getRoots: (env) => getConfigDirectories(env).map((directory) => join(directory, "projects")),
  matchesPath(relativePath, isDirectory) {
    const name = basename(relativePath);
    if (isDirectory) return name !== "tool-results";
    return name === "calls.jsonl.record" || (name.endsWith(".jsonl") && name !== "journal.jsonl");
  },
  findSessionFiles: (root, sessionId) =>
    listDirectoryEntries(root)
      .map((project) => join(root, project.name, `${sessionId}.jsonl`))
      .filter((path) => existsSync(path)),
  listRelatedDirectories: ({ path }) => [
    { directory: join(dirname(path), basename(path, ".jsonl"), "subagents"), recursive: true },
  ],
  listNewSessionDirectories: (root, cwd) => [join(root, getProjectSlug(cwd))],
  async createParser({ root, path }, savedState) {
    const { ClaudeParser } = await import("./parser.ts");
    return new ClaudeParser(path.slice(root.length + 1), savedState);
  },
  readPrompts: (path) =>
    readJsonlPrompts(path, /"user"/, (line) => {
      const text =
        line.type === "user" && line.isSidechain !== true ? joinTextBlocks(asObject(line.message).content) : "";
      return classifyUserLine(line, text) === "prompt" ? text : "";
    }),
};
