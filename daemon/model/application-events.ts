import type { EventEmitter } from "node:events";
import type { Settings } from "../../proto/settings.ts";

/** In-process notifications, through which a service reaches the layers above it. */
export type ApplicationEvents = EventEmitter<{
  /** New transcript lines are in the store. */
  batchCommitted: [];
  /** A task or a hook is using the session that has these transcripts. */
  sessionLeased: [transcriptPaths: string[]];
  /** A task was finished or cancelled. */
  taskEnded: [];
  /** A valid settings file was loaded. */
  settingsChanged: [settings: Settings];
}>;
