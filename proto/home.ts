import { homedir } from "node:os";
import { join, resolve } from "node:path";

export type Env = Record<string, string | undefined>;

export const getUserHome = (env: Env): string => env.HOME || homedir();

/** A path from the environment. Service files and quoted shell words leave `~` unexpanded. */
export const resolveEnvPath = (path: string, env: Env): string =>
  resolve(path.replace(/^~(?=\/|$)/, () => getUserHome(env)));

/** The same for a list of them, separated by commas. */
export const resolveEnvPaths = (list: string, env: Env): string[] =>
  list.split(",").flatMap((path) => (path.trim() ? resolveEnvPath(path.trim(), env) : []));

export const isInsideDirectory = (directory: string, path: string): boolean =>
  `${path}/`.startsWith(directory.replace(/\/?$/, "/"));

/** The paths in `RECKON_HOME`. */
export function getHomePaths(env: Env) {
  const directory = resolveEnvPath(env.RECKON_HOME || "~/.reckon", env);
  return {
    directory,
    store: join(directory, "store"),
    socket: join(directory, "reckon.sock"),
    token: join(directory, "token"),
    settings: join(directory, "settings.json"),
    tuneLog: join(directory, "tune.log"),
    log: join(directory, "reckon.log"),
    backups: join(directory, "backups"),
    teamUrl: join(directory, "team-url"),
    prices: join(directory, "prices.json"),
  };
}

export type HomePaths = ReturnType<typeof getHomePaths>;
