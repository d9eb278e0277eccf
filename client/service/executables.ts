import { spawnSync } from "node:child_process";
import { existsSync, realpathSync } from "node:fs";
import { delimiter, dirname, isAbsolute, join, relative } from "node:path";
import { type Env, getUserHome, isInsideDirectory } from "../../proto/home.ts";
import { CLI_PATH, type ServiceCommand } from "./init-system.ts";
import { isExecutable } from "./is-executable.ts";

interface NodeCandidate {
  path: string;
  /** Present for a shim: the variables that it needs to select a version without the login shell. */
  shimEnvironment?: Record<string, string>;
}

const SYSTEM_PATH = ["/usr/local/bin", "/usr/bin", "/bin"];
const SHIM_TIMEOUT_MS = 5000;
/** Directories on PATH that belong to one shell session, project or version. */
const UNSTABLE_PATH_PATTERN = /_multishells\/|\/node_modules\/|^\/run\/user\/|^\/nix\/store\/|\d+\.\d+\.\d+/;
/** Arguments: Node, the preferred script, the fallback script, then the script's arguments. */
const SELECT_SCRIPT = 'node=$1 script=$2; [ -e "$script" ] || script=$3; shift 3; exec "$node" "$script" "$@"';

/** The command that runs reckon, through paths that survive a Node upgrade where there are any. */
export function resolveCliCommand(env: Env, nodePath = process.execPath, cliPath = CLI_PATH): ServiceCommand {
  const stableNode = listNodeCandidates(nodePath, env).find((candidate) => runsSameNode(candidate, nodePath, env));
  if (!stableNode) return { command: [nodePath, cliPath], environment: [] };
  const environment = Object.entries(stableNode.shimEnvironment ?? {});
  // A global package may be inside Node's versioned prefix. After an upgrade it is in the old prefix, the new or both.
  const prefix = dirname(dirname(nodePath));
  const stableCliPath = join(dirname(dirname(stableNode.path)), relative(prefix, cliPath));
  const command =
    isInsideDirectory(prefix, cliPath) && isSameFile(stableCliPath, cliPath)
      ? ["/bin/sh", "-c", SELECT_SCRIPT, "reckon", stableNode.path, stableCliPath, cliPath]
      : [stableNode.path, cliPath];
  return { command, environment };
}

/** The paths of Node and reckon in an installed `command` that can no longer be run. */
export function listMissingExecutables(command: string[]): string[] {
  const isScript = (word: string) => word.endsWith("/reckon.cjs");
  const scripts = command.filter(isScript);
  const node = command[command.findIndex(isScript) - 1];
  return [...(node && !isExecutable(node) ? [node] : []), ...(scripts.some(existsSync) ? [] : scripts.slice(0, 1))];
}

/** Version-independent paths that may lead to `nodePath`, in order of preference. */
function listNodeCandidates(nodePath: string, env: Env): NodeCandidate[] {
  const searchPath = (env.PATH ?? "").split(delimiter).filter(isAbsolute);
  const createLinkCandidate = (prefix: string) => ({ path: join(prefix, "bin/node") });
  const layouts: [pattern: RegExp, list: (root: string, name: string) => NodeCandidate[]][] = [
    // Homebrew
    [/^(.*)\/Cellar\/([^/]+)\/[^/]+\/bin\/node$/, (root, formula) => [createLinkCandidate(`${root}/opt/${formula}`)]],
    // fnm
    [
      /^(.*)\/node-versions\/[^/]+\/installation\/bin\/node$/,
      (root) => [createLinkCandidate(`${root}/aliases/default`)],
    ],
    // nvm, with NVM_SYMLINK_CURRENT=true
    [/^(.*)\/versions\/node\/[^/]+\/bin\/node$/, (root) => [createLinkCandidate(`${root}/current`)]],
    // mise
    [
      /^(.*\/installs\/node)\/(\d+)[^/]*\/bin\/node$/,
      (root, major) => [createLinkCandidate(`${root}/latest`), createLinkCandidate(`${root}/${major}`)],
    ],
    // Snap
    [/^(.*\/snap\/node)\/[^/]+\/bin\/node$/, (root) => [createLinkCandidate(`${root}/current`)]],
    // Volta
    [
      /^(.*)\/tools\/image\/node\/[^/]+\/bin\/node$/,
      (root) => [{ path: `${root}/bin/node`, shimEnvironment: { VOLTA_HOME: root } }],
    ],
    // asdf, whose shims look up `asdf` on PATH
    [
      /^(.*)\/installs\/nodejs\/[^/]+\/bin\/node$/,
      (root) => {
        const asdfDirectory = searchPath.find((directory) => isExecutable(join(directory, "asdf")));
        const PATH = [...new Set([asdfDirectory ?? [], SYSTEM_PATH].flat())].join(delimiter);
        return [{ path: `${root}/shims/node`, shimEnvironment: { ASDF_DATA_DIR: root, PATH } }];
      },
    ],
    // nodenv
    [/^(.*)\/versions\/[^/]+\/bin\/node$/, (root) => [{ path: `${root}/shims/node`, shimEnvironment: {} }]],
  ];
  const managerCandidates = layouts.flatMap(([pattern, list]) => {
    const [, root, name = ""] = pattern.exec(nodePath) ?? [];
    return root === undefined ? [] : list(root, name);
  });
  if (managerCandidates.length === 0 && !UNSTABLE_PATH_PATTERN.test(nodePath)) return [];
  const links = searchPath.map((directory) => join(directory, "node"));
  return [...managerCandidates, ...links.filter((path) => !UNSTABLE_PATH_PATTERN.test(path)).map((path) => ({ path }))];
}

function runsSameNode({ path, shimEnvironment }: NodeCandidate, nodePath: string, env: Env): boolean {
  if (!shimEnvironment) return isSameFile(path, nodePath);
  const HOME = getUserHome(env);
  // A shim selects the version by working directory: systemd starts in HOME, and launchd in the root.
  return [HOME, "/"].every((cwd) => {
    const { status, stdout } = spawnSync(path, ["--print", "process.execPath"], {
      cwd,
      env: { HOME, PATH: SYSTEM_PATH.join(delimiter), ...shimEnvironment },
      encoding: "utf8",
      timeout: SHIM_TIMEOUT_MS,
    });
    return status === 0 && isSameFile(stdout.trim(), nodePath);
  });
}

const isSameFile = (left: string, right: string): boolean =>
  existsSync(left) && existsSync(right) && realpathSync(left) === realpathSync(right);
