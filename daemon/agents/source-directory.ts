import { dirname } from "node:path";
import { LruCache } from "../base/lru-cache.ts";
import { resolveRealPath } from "../base/paths.ts";

const directories = new LruCache<string, string>(100);

/** The agent directory that holds a transcript root, such as `~/.claude`. Each account has its own. */
export const getSourceDirectory = (root: string, { rootIsAgentDirectory = false } = {}): string =>
  directories.getOrInsertComputed(root, () => resolveRealPath(rootIsAgentDirectory ? root : dirname(root)));
