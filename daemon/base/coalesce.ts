/** Runs `work` one call at a time. The calls made during a run share the next one, which starts after they were made. */
export function coalesceCalls<Result>(work: () => Promise<Result>): () => Promise<Result> {
  let current: Promise<unknown> = Promise.resolve();
  let next: Promise<Result> | null = null;
  return () => {
    next ??= current.then(() => {
      next = null;
      return work();
    });
    current = next.catch(() => {});
    return next;
  };
}
