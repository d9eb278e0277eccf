import { hash } from "node:crypto";
import { lstatSync, readFileSync } from "node:fs";
import { getErrorCode } from "../../../proto/error-code.ts";
import type { JsonObject } from "../../base/json.ts";
import { asObject } from "../../base/json.ts";
import type { ConfigFormat } from "./format.ts";

export interface SettingsFileState {
  text: string;
  /** null if there is no file. */
  hash: string | null;
  content: JsonObject;
  /** Why it must not be edited. */
  error: string | null;
}

export const hashText = (text: string): string => hash("sha256", text, "base64");

/** Unlike `readConfigFile`, it reports what is wrong with the file, and keeps every byte. */
export function readSettingsFile(path: string, format: ConfigFormat): SettingsFileState {
  try {
    if (!lstatSync(path, { throwIfNoEntry: false }))
      return { text: format.emptyText, hash: null, content: {}, error: null };
    const text = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(readFileSync(path));
    return { text, hash: hashText(text), content: format.parse(text), error: null };
  } catch (error) {
    const code = getErrorCode(error);
    const cause =
      code === "ERR_ENCODING_INVALID_ENCODED_DATA"
        ? "not UTF-8"
        : code
          ? `not readable (${code})`
          : String(asObject(error).message);
    return { text: "", hash: null, content: {}, error: `it is ${cause}` };
  }
}
