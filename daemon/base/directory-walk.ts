import { type Dirent, readdirSync, realpathSync, statSync } from "node:fs";
import { join } from "node:path";
import { LruCache } from "./lru-cache.ts";

/** Whether to list a file, or to descend into a directory. */
export type PathFilter = (path: string, isDirectory: boolean) => boolean;

export type OnUnreadable = (path: string, error: unknown) => void;

/** A change within this time of the last one may leave a directory's times as they were. */
export const FILE_TIME_RESOLUTION_MS = 2000;

const listings = new LruCache<string, { inode: number; changedAt: number; entries: readonly Dirent[] }>(4096);

/** Empty if the directory does not exist. An unchanged directory is not read again. */
export function listDirectoryEntries(directory: string, onUnreadable?: OnUnreadable): readonly Dirent[] {
  try {
    const stats = statSync(directory, { throwIfNoEntry: false });
    if (!stats) return [];
    const { ino: inode, ctimeMs: changedAt } = stats;
    const cached = listings.get(directory);
    if (cached?.inode === inode && cached.changedAt === changedAt) return cached.entries;
    const isSettled = Date.now() - changedAt > FILE_TIME_RESOLUTION_MS;
    const entries = readdirSync(directory, { withFileTypes: true });
    if (isSettled) listings.set(directory, { inode, changedAt, entries });
    return entries;
  } catch (error) {
    onUnreadable?.(directory, error);
    return [];
  }
}

/** Yields the files that `filter` accepts, one directory at a time. Each symbolic link is followed once. */
export function* walkDirectory(
  filter: PathFilter,
  directory: string,
  recursive: boolean,
  onUnreadable?: OnUnreadable,
  followedLinks = new Set<string>(),
): Generator<{ directory: string; paths: string[] }> {
  const paths: string[] = [];
  for (const entry of listDirectoryEntries(directory, onUnreadable)) {
    const path = `${directory}/${entry.name}`;
    if (!entry.isDirectory() && filter(path, false)) paths.push(path);
    else if (!recursive || !filter(path, true)) continue;
    else if (entry.isDirectory() || (entry.isSymbolicLink() && tryMarkLinkFollowed(path, followedLinks))) {
      yield* walkDirectory(filter, path, recursive, onUnreadable, followedLinks);
    }
  }
  if (paths.length > 0) yield { directory, paths };
}

function tryMarkLinkFollowed(link: string, followedLinks: Set<string>): boolean {
  try {
    const target = realpathSync(link);
    const leadsBack = `${realpathSync(join(link, ".."))}/`.startsWith(`${target}/`);
    if (leadsBack || followedLinks.has(target) || !statSync(target).isDirectory()) return false;
    followedLinks.add(target);
    return true;
  } catch {
    return false;
  }
}
