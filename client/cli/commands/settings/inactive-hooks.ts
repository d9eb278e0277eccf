import { type Env, getHomePaths } from "../../../../proto/home.ts";
import type { Settings } from "../../../../proto/settings.ts";
import { probeSocket } from "../../../../proto/socket.ts";

const HOOK_SETTINGS = ["holdAboveUsd", "rereadGuard", "suggestNotes"] as const;

export const START_DAEMON_HINT = 'Start the daemon with "reckon service install" or "reckon serve".';

/** Names the settings that are on but have no effect, because the plugin's hooks have no daemon to call. */
export async function describeInactiveHooks(settings: Settings, env: Env): Promise<string | null> {
  const enabled = HOOK_SETTINGS.filter((name) => settings[name]);
  if (enabled.length === 0 || (await probeSocket(getHomePaths(env).socket)) !== "absent") return null;
  return `${enabled.join(", ")} ${enabled.length === 1 ? "has" : "have"} no effect: the Claude Code plugin needs the daemon, which is not running`;
}
