import type { RegimeChange } from "../../proto/regime.ts";

export const SECRET_FILE = "a secret file";

export type RegimeChangeRecord = Omit<RegimeChange, "at"> & { at: number };

/** Content hashes of configuration files at their last change, keyed by a hash of each path. */
export interface ConfigurationSnapshot {
  at: number;
  digests: [file: string, content: string][];
}
