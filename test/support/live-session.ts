import { ClaudeSession } from "./agents.ts";

export const createSession = (env, options) => new ClaudeSession(env, Date.now, options);

export const parseLines = (text) => text.trimEnd().split("\n");
