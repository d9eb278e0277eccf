import { resolve } from "node:path";
import { ReckonError } from "../../proto/error.ts";
import type { Env } from "../../proto/home.ts";
import { resolveEnvPath } from "../../proto/home.ts";
import { resolveRealPath } from "../base/paths.ts";

/** A relative directory is in the project `cwd`. */
export function resolveNoteDirectories(directories: string[], cwd: string, env: Env): string[] {
  if (directories.length === 0)
    throw new ReckonError("invalid", "folders: name one with --dir, or in the noteFolders setting");
  return directories.map((directory) =>
    resolveRealPath(directory.startsWith("~") ? resolveEnvPath(directory, env) : resolve(cwd, directory)),
  );
}
