import type { LabelRuleRecord } from "../../model/attribution.ts";
import type { RequestRow } from "../../model/rows.ts";
import type { Project } from "../../sessions/project-index.ts";
import { ProjectIndex } from "../../sessions/project-index.ts";
import type { ReadonlyStore } from "../../store/store.ts";
import type { RequestOwner } from "../../store/tables/owners.ts";
import type { RootSession } from "../../store/tables/threads.ts";

/** The fields of a request, or of a sum of requests, that decide whose it is. */
export type RequestKeys = Pick<RequestRow, "at" | "branch">;

/** Says which project, pull request and label each request belongs to. */
export class Attribution {
  readonly #store: ReadonlyStore;
  readonly #sessions = new Map<number, RootSession | undefined>();
  readonly labelRules: LabelRuleRecord[];
  #projects: ProjectIndex | undefined;
  #branchLinks: Map<string, string | null> | undefined;

  constructor(store: ReadonlyStore) {
    this.#store = store;
    this.labelRules = store.attribution.listLabelRules();
  }

  get projects(): ProjectIndex {
    this.#projects ??= new ProjectIndex(this.#store.attribution.listCheckouts());
    return this.#projects;
  }

  getSession(thread: number): RootSession | undefined {
    return this.#sessions.getOrInsertComputed(thread, () => this.#store.threads.getRootSession(thread));
  }

  getDirectory(thread: number, at: number): string | null {
    const session = this.getSession(thread);
    return session?.formerDirectories?.find(([, until]) => at < until)?.[0] ?? session?.cwd ?? null;
  }

  getProject(thread: number, at: number): Project | null {
    const cwd = this.getDirectory(thread, at);
    return cwd === null ? null : this.projects.get(cwd);
  }

  /**
   * The pull request linked from the request's branch, by its own session or else by another session in its project.
   * A request on the trunk gets the next pull request that its session linked, or else the last.
   */
  getPullRequest(thread: number, { at, branch }: RequestKeys): string | null {
    const links = this.getSession(thread)?.pullRequests ?? [];
    const fromBranch = links.filter((link) => branch !== null && link.branch === branch);
    if (fromBranch.length === 0 && isFeatureBranch(branch))
      return this.#getPullRequestsByBranch().get(`${this.getProject(thread, at)?.path} ${branch}`) ?? null;
    const candidates = fromBranch.length > 0 ? fromBranch : links;
    return (candidates.find(({ lastAt }) => at <= lastAt) ?? candidates.at(-1))?.name ?? null;
  }

  /** By project and branch; null where a branch has several. */
  #getPullRequestsByBranch(): Map<string, string | null> {
    if (this.#branchLinks) return this.#branchLinks;
    const links = new Map<string, string | null>();
    for (let thread = this.#store.threads.getNextNumber() - 1; thread > 0; thread--)
      for (const { name, branch, lastAt } of this.getSession(thread)?.pullRequests ?? []) {
        const key = `${this.getProject(thread, lastAt)?.path} ${branch}`;
        links.set(key, links.getOrInsert(key, name) === name ? name : null);
      }
    this.#branchLinks = links;
    return links;
  }

  getLabel(thread: number, { at, branch }: RequestKeys, owner: RequestOwner | undefined): string | null {
    const matchesRule = ({
      session,
      branch: ruleBranch,
      project,
      since = -Infinity,
      until = Infinity,
    }: LabelRuleRecord) =>
      at >= since &&
      at < until &&
      (ruleBranch ?? branch) === branch &&
      (session === undefined || session === this.getSession(thread)?.id) &&
      (project === undefined || this.isInProject(thread, at, [project]));
    return owner?.label ?? this.labelRules.find(matchesRule)?.label ?? null;
  }

  /** `paths` may name the project, or the request's own directory. */
  isInProject(thread: number, at: number, paths: string[]): boolean {
    const cwd = this.getDirectory(thread, at);
    return cwd !== null && (paths.includes(cwd) || paths.includes(this.projects.get(cwd).path));
  }

  /** Whether every request of the thread from `from` to `to` on one branch has the same attribution. */
  isAttributionConstantBetween(thread: number, from: number, to: number): boolean {
    const { formerDirectories = [], pullRequests = [] } = this.getSession(thread) ?? {};
    const isInside = (time: number | undefined) => time !== undefined && time >= from && time <= to;
    return !(
      formerDirectories.some(([, until]) => isInside(until)) ||
      (pullRequests.length > 1 && pullRequests.some(({ lastAt }) => isInside(lastAt))) ||
      this.labelRules.some(({ since, until }) => isInside(since) || isInside(until))
    );
  }
}

const isFeatureBranch = (branch: string | null) =>
  branch !== null && !/^(main|master|trunk|develop|HEAD)$/.test(branch);
