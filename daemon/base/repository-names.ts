// Only the name is taken from a URL, since the rest may hold a password.

/** `owner/repository` from a git remote; undefined for a local path. */
export function parseRepositoryName(remote: unknown): string | undefined {
  return typeof remote === "string"
    ? /^(?:\w+:\/\/[^/]+\/|[^/:]+:(?!\/\/))(?:.*\/)?([\w.~-]+\/[\w.-]+?)(?:\.git)?\/?$/.exec(remote.slice(0, 500))?.[1]
    : undefined;
}

/** `owner/repository#number` of the first link to a pull or merge request in `text`. */
export function parsePullRequestName(text: string): string | null {
  const [, repository, number] =
    /https?:\/\/[^\s/]+\/(?:[\w.-]+\/)*?([\w.-]+\/(?!-\/)[\w.-]+)(?:\/-)?\/(?:pulls?|merge_requests|pull-requests)\/(\d{1,9})\b/.exec(
      text.slice(0, 2000),
    ) ?? [];
  return repository ? `${repository}#${number}` : null;
}
