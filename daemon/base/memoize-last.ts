/** Reuses the result while consecutive calls pass an equal key. */
export function memoizeLast<Key, Result>(compute: (key: Key) => Result): (key: Key) => Result {
  let last: { key: Key; result: Result } | undefined;
  return (key) => {
    if (!last || last.key !== key) last = { key, result: compute(key) };
    return last.result;
  };
}
