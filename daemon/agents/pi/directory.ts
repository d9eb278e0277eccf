import type { Env } from "../../../proto/home.ts";
import { resolveEnvPath } from "../../../proto/home.ts";

export const getPiDirectory = (env: Env): string => resolveEnvPath(env.PI_CODING_AGENT_DIR || "~/.pi/agent", env);
