import { existsSync } from "node:fs";
import { AGENTS } from "../../proto/constants.ts";
import type { Agent } from "../../proto/fields.ts";
import type { Env } from "../../proto/home.ts";
import { isInsideDirectory } from "../../proto/home.ts";
import type { OnUnreadable, PathFilter } from "../base/directory-walk.ts";
import { walkDirectory } from "../base/directory-walk.ts";
import type { Source, SourceFile } from "./adapter.ts";
import { getAgentAdapter } from "./registry.ts";
import { getSourceDirectory } from "./source-directory.ts";
/** A directory that one of an agent's sources reads. It is plain data, so that it can be sent to a worker process. */
export interface TranscriptRoot {
  agent: Agent;
  sourceIndex: number;
  root: string;
}

export type TranscriptFile = TranscriptRoot & SourceFile;

export function getTranscriptRoots(env: Env): TranscriptRoot[] {
  return AGENTS.flatMap((agent) =>
    getAgentAdapter(agent).sources.flatMap((source, sourceIndex) =>
      source.getRoots(env).map((root) => ({ agent, sourceIndex, root })),
    ),
  );
}

export function getTranscriptSource({ agent, sourceIndex }: TranscriptRoot): Source {
  const source = getAgentAdapter(agent).sources[sourceIndex];
  if (!source) throw new RangeError(`agent ${agent} has no source at index ${sourceIndex}`);
  return source;
}

export class TranscriptFinder {
  readonly roots: TranscriptRoot[];

  constructor(roots: TranscriptRoot[]) {
    this.roots = roots;
  }

  /** Every directory that holds transcripts, with those transcripts. */
  *listDirectories(onUnreadable: OnUnreadable): Generator<{ directory: string; files: TranscriptFile[] }> {
    for (const root of this.roots) yield* walkTranscripts(root, root.root, true, onUnreadable);
  }

  isInsideAnyRoot(path: string): boolean {
    return this.roots.some(({ root }) => isInsideDirectory(root, path));
  }

  /** The agent directories that the roots are in. */
  listSourceDirectories(): string[] {
    return [...new Set(this.roots.map((root) => getSourceDirectory(root.root, getTranscriptSource(root))))];
  }

  /** The transcript at `path`, or whose write-ahead log it is. An empty list if there is none. */
  findByPath(givenPath: string): TranscriptFile[] {
    const path = givenPath.replace(/-wal$/, "");
    const root = this.roots.find(
      (candidate) =>
        isInsideDirectory(candidate.root, path) &&
        getTranscriptSource(candidate).matchesPath(path.slice(candidate.root.length + 1), false),
    );
    return root ? [{ ...root, path }] : [];
  }

  findSessionFiles(sessionId: string, agent: Agent): TranscriptFile[] {
    return this.#listRoots(agent).flatMap(
      (root) =>
        getTranscriptSource(root)
          .findSessionFiles?.(root.root, sessionId)
          .map((path) => ({ ...root, path })) ?? [],
    );
  }

  /** The files that may hold any of the agent's sessions. */
  findSharedFiles(agent: Agent): TranscriptFile[] {
    return this.#listRoots(agent).flatMap((root) =>
      getTranscriptSource(root).isShared ? listTranscripts(root, root.root, false) : [],
    );
  }

  /** Files that may belong to the same sessions as `files`. */
  findRelatedFiles(files: TranscriptFile[], since: number, now: number): TranscriptFile[] {
    const directories = new Map<string, { root: TranscriptRoot; recursive: boolean }>();
    for (const file of files) {
      for (const { directory, recursive } of getTranscriptSource(file).listRelatedDirectories?.(file, since, now) ??
        []) {
        directories.set(directory, { root: file, recursive });
      }
    }
    return [...directories].flatMap(([directory, { root, recursive }]) => listTranscripts(root, directory, recursive));
  }

  /** The files among which a session just started in `cwd` would be. */
  findNewSessionFiles(agent: Agent, cwd: string, now: number): TranscriptFile[] {
    return this.#listRoots(agent).flatMap(
      (root) =>
        getTranscriptSource(root)
          .listNewSessionDirectories?.(root.root, cwd, now)
          .flatMap((directory) => listTranscripts(root, directory, false)) ?? [],
    );
  }

  #listRoots(agent: Agent): TranscriptRoot[] {
    return this.roots.filter((root) => root.agent === agent);
  }
}

function walkTranscripts(
  transcriptRoot: TranscriptRoot,
  start: string,
  recursive: boolean,
  onUnreadable?: OnUnreadable,
) {
  const { agent, sourceIndex, root } = transcriptRoot;
  const source = getTranscriptSource(transcriptRoot);
  const filter: PathFilter = (path, isDirectory) => source.matchesPath(path.slice(root.length + 1), isDirectory);
  return walkDirectory(filter, start, recursive, onUnreadable).map(({ directory, paths }) => ({
    directory,
    files: paths.map((path): TranscriptFile => ({ agent, sourceIndex, root, path })),
  }));
}

const listTranscripts = (root: TranscriptRoot, directory: string, recursive: boolean): TranscriptFile[] =>
  [...walkTranscripts(root, directory, recursive)].flatMap(({ files }) => files);

/** Leaves out the roots of agents that are not installed, unless they are among those that everyone is told about. */
export const listRootsInUse = (roots: TranscriptRoot[]): TranscriptRoot[] =>
  roots.filter(({ agent, root }) => getAgentAdapter(agent).isAlwaysListed || existsSync(root));
