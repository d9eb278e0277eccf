import { realpathSync } from "node:fs";
import { basename, dirname, isAbsolute, join, relative, resolve } from "node:path";
import { ReckonError } from "../../proto/error.ts";
import { LruCache } from "./lru-cache.ts";

/** A project's path as the agents record it: absolute, with links resolved. It need not exist on this machine. */
export function resolveProjectPath(cwd: string, field = "cwd"): string {
  if (!isAbsolute(cwd) || cwd.includes("\0")) throw new ReckonError("invalid", `${field}: expected an absolute path`);
  return resolveRealPath(cwd);
}

const realDirectories = new LruCache<string, string>(1000);

/** Relative to the project, or absolute if it lies outside. A path may reach the project through a symbolic link. */
export function toProjectRelativePath(cwd: string, path: string): string {
  const absolute = resolve(cwd, path);
  const findRelativePath = (candidate: string) => {
    const inside = relative(cwd, candidate);
    return inside === ".." || inside.startsWith("../") ? null : inside || ".";
  };
  const getRealPath = () =>
    join(
      realDirectories.getOrInsertComputed(dirname(absolute), () => resolveRealPath(dirname(absolute))),
      basename(absolute),
    );
  return findRelativePath(absolute) ?? findRelativePath(getRealPath()) ?? absolute;
}

/** Resolves symbolic links in an absolute path. If it does not exist, it resolves those in the part that does. */
export function resolveRealPath(path: string): string {
  try {
    return realpathSync.native(path);
  } catch {
    const parent = dirname(path);
    return parent === path ? path : join(resolveRealPath(parent), basename(path));
  }
}
