import type { Settings } from "../../proto/settings.ts";
import { resolveRealPath } from "../base/paths.ts";
/** A project's key in `templates` may be spelled through a symbolic link, or with a trailing slash. */
export function getBriefTemplate(templates: Settings["briefTemplates"], cwd: string, lane: string): string[] {
  const files = Object.entries(templates).flatMap(([project, lanes]) =>
    // A lane may be called anything, "constructor" included.
    Object.hasOwn(lanes, lane) && (project === cwd || resolveRealPath(project) === cwd) ? (lanes[lane] ?? []) : [],
  );
  return [...new Set(files)];
}
