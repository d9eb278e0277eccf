import { hash } from "node:crypto";
import { existsSync, readFileSync, type Stats, statSync } from "node:fs";
import { basename, isAbsolute, resolve } from "node:path";
import { AGENTS } from "../../proto/constants.ts";
import { DAY } from "../../proto/duration.ts";
import type { Agent } from "../../proto/fields.ts";
import { type Env, resolveEnvPath } from "../../proto/home.ts";
import { getAgentAdapter } from "../agents/registry.ts";
import type { PathFilter } from "../base/directory-walk.ts";
import { walkDirectory } from "../base/directory-walk.ts";
import { toProjectRelativePath } from "../base/paths.ts";
import type { SecretPredicate } from "../base/secrets.ts";
import { SECRET_FILE } from "../model/regime.ts";
import type { ReadContext, WriteContext } from "../store/context.ts";
import { runInTransaction } from "../store/context.ts";
import { getProjectKey } from "../store/keys.ts";

/** Files and directories that configure an agent everywhere, or in one project. */
interface ConfigurationScope {
  agent: Agent;
  project: string | null;
  paths: string[];
}

const ACTIVE_PROJECT_LIMITS = { ms: 30 * DAY, sessions: 60 };
/** Files past the count are ignored, and a file over the size is identified by its size and modification time. */
const HASH_LIMITS = { files: 200, bytes: 1 << 20 };

const isConfigurationPath: PathFilter = (path, isDirectory) =>
  isDirectory ? !/^(\.|node_modules$|__pycache__$)/.test(basename(path)) : isConfigurationFileName(basename(path));

/** Detects changes in the content of the agents' configuration. It stores hashes, never content. */
export class ConfigurationMonitor {
  readonly #getContext: () => ReadContext;
  readonly #isSecret: SecretPredicate;
  readonly #env: Env;
  readonly #hashes = new Map<string, { fileVersion: string; hash: string }>();
  #lastCheckAt = -Infinity;

  constructor(getContext: () => ReadContext, isSecret: SecretPredicate, env: Env) {
    this.#getContext = getContext;
    this.#isSecret = isSecret;
    this.#env = env;
  }

  /**
   * Records any changes, unless the last check is newer than `maxAgeMs`. A scope's first check only sets its baseline.
   */
  recordConfigurationChanges(maxAgeMs = 0): void {
    if (performance.now() - this.#lastCheckAt < maxAgeMs) return;
    this.#lastCheckAt = performance.now();
    const { store } = this.#getContext();
    const scopes = this.#listConfigurationScopes().map((scope) => ({
      ...scope,
      files: scope.paths.map((path) => this.#hashConfigurationPath(path)),
    }));
    const differing = scopes.filter(({ agent, project, files }) => {
      const known = new Map(store.regimes.getConfiguration(getProjectKey(agent, project ?? ""))?.digests);
      return files.some(({ id, content }) => content !== null && known.get(id) !== content);
    });
    if (differing.length === 0) return;
    runInTransaction(this.#getContext(), (context) => {
      for (const scope of differing) this.#recordScopeChanges(context, scope, scope.files);
    });
  }

  #recordScopeChanges({ store, now }: WriteContext, { agent, project }: ConfigurationScope, files: PathState[]): void {
    const key = getProjectKey(agent, project ?? "");
    const before = store.regimes.getConfiguration(key);
    const known = new Map(before?.digests);
    const changed = files.filter(({ id, content }) => content !== null && (known.get(id) ?? content) !== content);
    for (const { id, content } of files) if (content !== null) known.set(id, content);
    store.regimes.putConfiguration(key, { at: now, digests: [...known] });
    if (!before || changed.length === 0) return;

    // The change is dated by the files' ctime, if that is between the previous change and now.
    const at = Math.floor(Math.max(...changed.map(({ changedAt }) => changedAt)));
    const names = changed.map(({ path }) =>
      this.#isSecret(path) ? SECRET_FILE : project ? toProjectRelativePath(project, path) : path,
    );
    const what = [...new Set(names)].join(", ");
    store.regimes.add({ at: at >= before.at && at <= now ? at : now, kind: "configuration", agent, project, what });
  }

  #listConfigurationScopes(): ConfigurationScope[] {
    const { store, now, settings } = this.#getContext();
    const isGlobal = (path: string) => isAbsolute(path) || path.startsWith("~");
    const extra = settings.regimePaths;
    return AGENTS.flatMap((agent) => {
      const { config } = getAgentAdapter(agent);
      const projects = new Set<string>();
      let sessions = 0;
      for (const { cwd, lastAt } of store.threads.listRecentSessions(agent)) {
        if (lastAt < now - ACTIVE_PROJECT_LIMITS.ms || ++sessions > ACTIVE_PROJECT_LIMITS.sessions) break;
        if (cwd !== null) projects.add(cwd);
      }

      const globalPaths = [
        ...config.listFiles(this.#env, null),
        ...extra.filter(isGlobal).map((path) => resolveEnvPath(path, this.#env)),
      ];
      const names = extra.filter((path) => !isGlobal(path));
      // A worktree that has been removed did not change its configuration.
      const present = [...projects].filter((project) => existsSync(project));
      return [
        { agent, project: null, paths: globalPaths },
        ...present.map((project) => ({
          agent,
          project,
          paths: [...config.listFiles(this.#env, project), ...names.map((name) => resolve(project, name))],
        })),
      ];
    });
  }

  #hashConfigurationPath(path: string): PathState {
    const id = computeHash(path);
    try {
      const isDirectory = statSync(path, { throwIfNoEntry: false })?.isDirectory();
      if (isDirectory === undefined) return { path, id, content: "", changedAt: 0 };
      const paths = isDirectory
        ? [...walkDirectory(isConfigurationPath, path, true)].flatMap((directory) => directory.paths).sort()
        : [path];
      const files = paths.slice(0, HASH_LIMITS.files).map((file) => ({ file, stats: statSync(file) }));
      const content = files.map(({ file, stats }) => file.slice(path.length) + this.#hashFile(file, stats)).join();
      const changedAt = Math.max(0, ...files.map(({ stats }) => stats.ctimeMs));
      return { path, id, content: content && computeHash(content), changedAt };
    } catch {
      return { path, id, content: null, changedAt: 0 };
    }
  }

  #hashFile(path: string, stats: Stats): string {
    const fileVersion = `${stats.ino} ${stats.size} ${stats.ctimeMs}`;
    let known = this.#hashes.get(path);
    if (known?.fileVersion !== fileVersion) {
      const isSmall = stats.isFile() && stats.size <= HASH_LIMITS.bytes;
      known = { fileVersion, hash: computeHash(isSmall ? readFileSync(path) : `${stats.size} ${stats.mtimeMs}`) };
      this.#hashes.set(path, known);
    }
    return known.hash;
  }
}

interface PathState {
  path: string;
  id: string;
  /** Empty if there is no such file; null if it is unreadable. */
  content: string | null;
  changedAt: number;
}

const computeHash = (data: string | Buffer) => hash("sha256", data, "base64").slice(0, 12);

/** Excludes hooks' logs and state files, and editors' backups. */
function isConfigurationFileName(name: string): boolean {
  return !/^\.|~$|\.(log|jsonl|pyc|lock|tmp|db|sqlite)$/.test(name);
}
