import { AGENTS } from "../../proto/constants.ts";
import type { SessionQuery } from "../../proto/session.ts";
import { resolveProjectPath } from "../base/paths.ts";
import type { Thread } from "../model/thread.ts";
import type { ReadContext } from "../store/context.ts";

/** Sessions that match `predicate`, the most recently active first. */
export function listLatestSessions(
  { store }: ReadContext,
  query: SessionQuery,
  predicate = (_: Thread) => true,
): Thread[] {
  const { agent, cwd, limit = 50 } = query;
  const project = cwd === undefined ? undefined : resolveProjectPath(cwd);
  const threads = (agent ? [agent] : AGENTS).flatMap((agentId) => {
    const latest: Thread[] = [];
    for (const thread of store.threads.listRecentSessions(agentId, project))
      if (predicate(thread) && latest.push(thread) === limit) break;
    return latest;
  });
  return threads.sort((a, b) => b.lastAt - a.lastAt).slice(0, limit);
}
