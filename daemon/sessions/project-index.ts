import { basename } from "node:path";
import { ReckonError } from "../../proto/error.ts";
import type { Checkout } from "../model/attribution.ts";

export interface Project {
  /** Its main checkout, where that is known. */
  path: string;
  repository: string | null;
}

/** Agents keep worktrees inside the main checkout, or in a directory of their own under the repository's name. */
const NESTED_WORKTREE = /^(.+?)\/(?:\.claude\/worktrees|\.?worktrees)\/[^/]+/;
const DETACHED_WORKTREE = /^(.*\/\.(?!claude\/)[\w-]+\/worktrees)\/[^/]+\/([^/]+)/;

/** Groups working directories by repository: by git's own record, else by their path, and then by their remote. */
export class ProjectIndex {
  readonly #projects = new Map<string, Project>();

  constructor(checkouts: (Checkout & { cwd: string })[]) {
    const entries = checkouts.map(({ cwd, root, repository }) => ({
      cwd,
      repository,
      path: root ?? guessMainCheckout(cwd),
    }));
    const mainPaths = new Set(entries.map(({ path }) => path).filter((path) => !isDetachedWorktree(path)));
    const repositoryByPath = new Map(
      entries.flatMap(({ path, repository }) => (repository ? [[path, repository] as const] : [])),
    );
    // Of several clones the shortest path stands for all, so that the key does not depend on the order of reading.
    const byPreference = entries.toSorted(
      (a, b) =>
        Number(isDetachedWorktree(a.path)) - Number(isDetachedWorktree(b.path)) ||
        a.path.length - b.path.length ||
        a.path.localeCompare(b.path),
    );
    const pathByRepository = new Map<string, string>();
    for (const { path, repository } of byPreference) if (repository) pathByRepository.getOrInsert(repository, path);
    const mainPathsByName = Map.groupBy(mainPaths, (path) => basename(path));

    for (const { cwd, path: ownPath, repository: ownRepository } of entries) {
      const repository = ownRepository ?? repositoryByPath.get(ownPath) ?? null;
      let path = pathByRepository.get(repository ?? "") ?? ownPath;
      const namesakes = isDetachedWorktree(path)
        ? mainPathsByName.get(basename(path))?.filter((main) => repository === null || !repositoryByPath.has(main))
        : undefined;
      if (namesakes?.length === 1) path = namesakes[0] ?? path;
      this.#projects.set(cwd, { path, repository: repository ?? repositoryByPath.get(path) ?? null });
    }
  }

  get(cwd: string): Project {
    return this.#projects.getOrInsertComputed(cwd, () => ({ path: guessMainCheckout(cwd), repository: null }));
  }

  /** The path of the project whose directory or repository has this name. Throws unless exactly one matches. */
  requirePathByName(name: string): string {
    const matchesName = (project: Project) =>
      [basename(project.path), project.repository, project.repository?.split("/")[1]].some(
        (own) => own?.toLowerCase() === name.toLowerCase(),
      );
    const paths = [
      ...new Set(
        this.#projects
          .values()
          .filter(matchesName)
          .map(({ path }) => path),
      ),
    ].sort();
    if (paths.length > 1)
      throw new ReckonError("invalid", `project: that name fits several; give one of ${paths.join(", ")}`);
    if (!paths[0])
      throw new ReckonError("not_found", 'project: none has that name; "reckon usage --by project" lists them');
    return paths[0];
  }
}

function guessMainCheckout(cwd: string): string {
  const [, parent, name] = DETACHED_WORKTREE.exec(cwd) ?? [];
  return parent ? `${parent}/*/${name}` : (NESTED_WORKTREE.exec(cwd)?.[1] ?? cwd);
}

const isDetachedWorktree = (path: string) => path.includes("/worktrees/*/");
