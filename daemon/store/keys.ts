import { hash } from "node:crypto";
import type { Agent } from "../../proto/fields.ts";

/** Sorts after every time and counter in a key. */
export const MAX_KEY = Number.MAX_SAFE_INTEGER;

/** A user's text can be longer than an LMDB key, or hold the bytes that separate its parts. */
export const hashKey = (text: string): string => hash("sha256", text, "base64").slice(0, 16);

export const getProjectKey = (agent: Agent, cwd: string): string => hashKey(`${agent} ${cwd}`);
