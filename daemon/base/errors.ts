import { getErrorCode } from "../../proto/error-code.ts";
import { asObject } from "./json.ts";

/** The cause of a failed file operation, without any of the file's content. null if the file does not exist. */
export function describeFileError(error: unknown): string | null {
  const code = getErrorCode(error);
  if (code === "ENOENT") return null;
  if (typeof code !== "string") return "unexpected error";
  if (code === "ERR_SQLITE_ERROR") return `SQLite: ${asObject(error).errstr}`;
  return /^Z(STD)?_/.test(code) ? "not a valid zstd file" : code;
}
