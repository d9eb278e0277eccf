import { nestedJsonFormat } from "./nested-json.ts";
import { readConfigFile } from "./read.ts";

/** The value in force, and its file. `paths` and `keys` are each strongest first. */
export function findSettingInFiles(paths: string[], ...keys: string[]): { value?: unknown; path?: string } {
  for (const path of paths) {
    const content = readConfigFile(path, nestedJsonFormat);
    const key = keys.find((candidate) => content[candidate] !== undefined);
    if (key !== undefined) return { value: content[key], path };
  }
  return {};
}
