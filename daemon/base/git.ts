import { existsSync, readFileSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { promisify } from "node:util";
import type { Git } from "../../proto/task.ts";
import { resolveRealPath } from "./paths.ts";
import { parseRepositoryName } from "./repository-names.ts";

const TIMEOUT_MS = 2000;

/** The branch and commit that are checked out in a directory. null if it is in no repository, or git is missing. */
export async function readGitState(cwd: string): Promise<Git | null> {
  if (!existsSync(cwd)) return null;
  const { execFile } = await import("node:child_process");
  const runGit = (...args: string[]) =>
    promisify(execFile)("git", args, { cwd, timeout: TIMEOUT_MS }).then(
      ({ stdout }) => stdout.split("\n"),
      () => [],
    );
  const [commit, name] = await runGit("rev-parse", "HEAD", "--abbrev-ref", "HEAD");
  if (commit && name) return { branch: name === "HEAD" ? null : name, commit };
  const [unbornBranch] = await runGit("branch", "--show-current");
  return unbornBranch ? { branch: unbornBranch, commit: null } : null;
}

/** The git directory that a repository's worktrees share. It reads files, since starting git takes as long as a route. */
export function findCommonGitDirectory(cwd: string): string | undefined {
  const path = join(cwd, ".git");
  try {
    const stats = statSync(path, { throwIfNoEntry: false });
    if (!stats) return dirname(cwd) === cwd ? undefined : findCommonGitDirectory(dirname(cwd));
    const gitDirectory = stats.isDirectory()
      ? path
      : resolve(cwd, readFileSync(path, "utf8").replace("gitdir:", "").trim());
    return resolveRealPath(gitDirectory.replace(/\/worktrees\/[^/]+$/, ""));
  } catch {
    return undefined;
  }
}

/** The main checkout and the remote's name of the repository that `cwd` is in. A bare repository stands for its own checkout. */
export function readRepositoryRootAndName(cwd: string): { root: string; repository?: string } | undefined {
  const gitDirectory = existsSync(cwd) ? findCommonGitDirectory(cwd) : undefined;
  const root = gitDirectory?.replace(/\/\.(git|bare)$/, "");
  // A repository of dotfiles would otherwise take in every project below it. A submodule is left as its own project.
  if (!gitDirectory || !root || root === homedir() || root.includes("/.git/modules/")) return undefined;
  try {
    const remote = /\[remote "origin"\][^[]*?\burl *= *(\S+)/.exec(
      readFileSync(join(gitDirectory, "config"), "utf8"),
    )?.[1];
    return { root, repository: parseRepositoryName(remote) };
  } catch {
    return { root };
  }
}
