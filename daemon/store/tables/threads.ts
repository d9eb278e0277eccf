import type { Database, RootDatabase } from "lmdb";
import type { Agent } from "../../../proto/fields.ts";
import type { Thread } from "../../model/thread.ts";
import { getProjectKey, MAX_KEY } from "../keys.ts";

/** Deeper than any real nesting. It bounds the walk if parents form a cycle. */
const MAX_DEPTH = 64;

type Origin = Pick<Thread, "formerDirectories" | "repository" | "pullRequests">;
type Names = [id: string, agent: Agent, parent: string | null, cwd: string | null, origin?: Origin];

export type RootSession = Pick<Thread, "id" | "agent" | "cwd"> & Origin;

export class ThreadTable {
  readonly #records: Database<Thread, number>;
  /** The few fields that reports group by, which are much cheaper to read than a whole record. */
  readonly #names: Database<Names, number>;
  readonly #numbers: Database<number, string>;
  readonly #children: Database<null, [parent: string, child: number]>;
  /** Sessions by last activity: once under their agent, once under their agent and project. */
  readonly #recent: Database<null, [scope: string, lastAt: number, number: number]>;

  constructor(root: RootDatabase) {
    this.#records = root.openDB({ name: "threads" });
    this.#names = root.openDB({ name: "threadNames" });
    this.#numbers = root.openDB({ name: "threadNumbers" });
    this.#children = root.openDB({ name: "threadChildren" });
    this.#recent = root.openDB({ name: "recentSessions" });
  }

  get(threadNumber: number): Thread | undefined {
    return this.#records.get(threadNumber);
  }

  find(id: string): Thread | undefined {
    const threadNumber = this.#numbers.get(id);
    return threadNumber === undefined ? undefined : this.get(threadNumber);
  }

  /** The ids that start with `prefix`, of sessions only. */
  listSessionIds(prefix: string, limit: number): string[] {
    const range = this.#numbers.getRange({ start: prefix, end: `${prefix}\uffff` });
    return Iterator.from(range)
      .filter(({ value }) => this.#names.get(value)?.[2] === null)
      .take(limit)
      .map(({ key }) => key)
      .toArray();
  }

  /** In the order in which they were first read. It holds no cursor, so it can be paused. */
  *list(): Generator<Thread> {
    for (let thread = this.get(1); thread; thread = this.get(thread.number + 1)) yield thread;
  }

  /** A thread, then all its subagents at any depth. Empty if it is unknown. */
  listWithDescendants(id: string): Thread[] {
    const first = this.#numbers.get(id);
    return first === undefined
      ? []
      : this.listNumbersWithDescendants(first).flatMap((threadNumber) => this.get(threadNumber) ?? []);
  }

  listNumbersWithDescendants(first: number): number[] {
    const threadNumbers = [first];
    for (const member of threadNumbers) {
      const [id = ""] = this.#names.get(member) ?? [];
      for (const [, threadNumber] of this.#children.getKeys({ start: [id, 0], end: [id, MAX_KEY] }))
        if (threadNumber !== first) threadNumbers.push(threadNumber);
    }
    return threadNumbers;
  }

  countChildren(id: string): number {
    return this.#children.getKeysCount({ start: [id, 0], end: [id, MAX_KEY] });
  }

  /** The session at the root of a thread's parents. Its own transcript may be missing. */
  getRootSession(threadNumber: number): RootSession | undefined {
    const names = this.#names.get(threadNumber);
    if (!names) return undefined;
    let [id, agent, parent, cwd, origin] = names;
    for (let depth = 0; parent !== null && depth < MAX_DEPTH; depth++) {
      const parentNames = this.#names.get(this.#numbers.get(parent) ?? 0);
      [id, parent, cwd] = [parent, parentNames?.[2] ?? null, parentNames?.[3] ?? cwd];
      origin = parentNames ? parentNames[4] : origin;
    }
    return { id, agent, cwd, ...origin };
  }

  /** Sessions, the most recently active first. */
  *listRecentSessions(agent: Agent, cwd?: string): Generator<Thread> {
    const scope = cwd === undefined ? agent : getProjectKey(agent, cwd);
    for (const [, , threadNumber] of this.#recent.getKeys({
      start: [scope, MAX_KEY, 0],
      end: [scope, -1, 0],
      reverse: true,
    })) {
      const thread = this.get(threadNumber);
      if (thread) yield thread;
    }
  }

  getNextNumber(): number {
    const [last = 0] = this.#records.getKeys({ reverse: true, limit: 1 });
    return last + 1;
  }

  put(thread: Thread): void {
    const before = this.get(thread.number);
    if (before) for (const key of listRecentKeys(before)) this.#recent.removeSync(key);
    else this.#numbers.putSync(thread.id, thread.number);
    for (const key of listRecentKeys(thread)) this.#recent.putSync(key, null);
    if (thread.parent !== null && !before?.parent) this.#children.putSync([thread.parent, thread.number], null);
    const { number, id, agent, parent, cwd, formerDirectories, repository, pullRequests } = thread;
    const hasOrigin = formerDirectories ?? repository ?? pullRequests;
    if (hasOrigin)
      this.#names.putSync(number, [id, agent, parent, cwd, { formerDirectories, repository, pullRequests }]);
    else if (parent !== before?.parent || cwd !== before.cwd) this.#names.putSync(number, [id, agent, parent, cwd]);
    this.#records.putSync(number, thread);
  }
}

function listRecentKeys({ agent, cwd, parent, lastAt, number }: Thread): [string, number, number][] {
  if (parent !== null) return [];
  return (cwd === null ? [agent] : [agent, getProjectKey(agent, cwd)]).map((scope) => [scope, lastAt, number]);
}
