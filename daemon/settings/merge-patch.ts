import { ReckonError } from "../../proto/error.ts";
import { asObject, isObject } from "../base/json.ts";

/** No setting is nested nearly this deep. */
const MAX_DEPTH = 16;

/** A JSON merge patch (RFC 7386). */
export function applyMergePatch(target: unknown, patch: unknown, depth = 0): unknown {
  if (depth > MAX_DEPTH) throw new ReckonError("invalid", `the request: nested over ${MAX_DEPTH} deep`);
  if (!isObject(patch)) return patch;
  const fields = new Map(Object.entries(asObject(target)));
  for (const [key, value] of Object.entries(patch)) {
    if (value === null) fields.delete(key);
    else if (value !== undefined) fields.set(key, applyMergePatch(fields.get(key), value, depth + 1));
  }
  return Object.fromEntries(fields);
}
