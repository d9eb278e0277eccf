import { closeSync, openSync } from "node:fs";

/** Opens a file for reading, for a `using` declaration. */
export function openFile(path: string): { fd: number } & Disposable {
  const fd = openSync(path, "r");
  return { fd, [Symbol.dispose]: () => closeSync(fd) };
}
