import { ReckonError } from "../../proto/error.ts";
import type { ReadonlyStore } from "../store/store.ts";

const MAX_LISTED_SESSIONS = 8;

/** The session whose id is or starts with `prefix`. */
export function resolveSessionId({ threads }: ReadonlyStore, prefix: string, field = "session"): string {
  if (threads.find(prefix)) return prefix;
  const ids = threads.listSessionIds(prefix, MAX_LISTED_SESSIONS + 1);
  if (ids.length > 1) {
    const choices = `${ids.slice(0, MAX_LISTED_SESSIONS).join(", ")}${ids.length > MAX_LISTED_SESSIONS ? " and more" : ""}`;
    throw new ReckonError("invalid", `${field}: several ids start with that: ${choices}`);
  }
  if (!ids[0])
    throw new ReckonError("not_found", `${field}: no id starts with that; "reckon usage --by session" lists them`);
  return ids[0];
}
