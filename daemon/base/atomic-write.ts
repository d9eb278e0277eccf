import { createRequire } from "node:module";

/** Returns once the file is on disk. The library loads on first use. */
export function writeFileAtomically(path: string, data: string | Buffer): void {
  const writeFileAtomic: typeof import("write-file-atomic") = createRequire(import.meta.url)("write-file-atomic");
  writeFileAtomic.sync(path, data, { mode: 0o600 });
}
