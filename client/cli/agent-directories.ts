import { getAgentAdapter, getTranscriptRoots, listRootsInUse, resolveRealPath } from "../../daemon/index.ts";
import { AGENTS } from "../../proto/constants.ts";
/** The agent variables under which this shell names other transcript directories than the daemon's `directories`. */
export function listDifferingDirectoryVariables(directories: string[]): string[] {
  const shellRoots = listRootsInUse(getTranscriptRoots(process.env));
  const [shellPaths, daemonPaths] = [shellRoots.map(({ root }) => root), directories].map(
    (paths) => new Set(paths.map(resolveRealPath)),
  );
  const unreadAgents = shellRoots
    .filter(({ root }) => !daemonPaths?.has(resolveRealPath(root)))
    .map(({ agent }) => agent);
  // A directory that only the daemon reads does not show which agent it is for.
  const agents = unreadAgents.length === 0 && shellPaths?.size !== daemonPaths?.size ? AGENTS : new Set(unreadAgents);
  return [...agents].flatMap((agent) => getAgentAdapter(agent).environmentVariables);
}
