import { REPORTS, TOOL_CALL_REPORTS } from "../../proto/constants.ts";
import type { Endpoint } from "../../proto/endpoint-paths.ts";
import type { Output } from "../../proto/endpoints.ts";
import { endpoints } from "../../proto/endpoints.ts";
import { validateInput } from "../../proto/validation.ts";
import { toStorageError } from "../store/integrity.ts";
import type { Application } from "./application.ts";
import { createLimitHandlers } from "./handlers/limits.ts";
import { createNoteHandlers } from "./handlers/notes.ts";
import { createReportHandlers } from "./handlers/reports.ts";
import { createSavingsHandlers } from "./handlers/savings.ts";
import { createSessionHandlers } from "./handlers/sessions.ts";
import { createSummaryHandlers } from "./handlers/summary.ts";
import { createSystemHandlers } from "./handlers/system.ts";
import { createTaskHandlers } from "./handlers/tasks.ts";
import { createTeamHandlers } from "./handlers/team.ts";
import { createTuningHandlers } from "./handlers/tuning.ts";
import type { Handlers, ServerInfo } from "./handlers/types.ts";
export type Dispatcher = <E extends Endpoint>(endpoint: E, input: unknown, id?: string) => Promise<Output<E>>;

// These answer from all history, so they first read what is new: the watches cover only recently used directories.
const TOTALS_ENDPOINTS = new Set<Endpoint>([
  ...REPORTS,
  "compare",
  "usage",
  "summary",
  "limits",
  "addLabelRule",
  "optimize",
  "apply",
  "backtest",
  "silent",
  "sessionReport",
]);
/** These also wait for the tool calls that an import's first stage left out. */
const DETAIL_ENDPOINTS = new Set<Endpoint>([...TOOL_CALL_REPORTS, "savings", "sessions", "teamSync"]);

/** Validates and answers a call to any endpoint, from HTTP or from a one-shot command, which has no `server`. */
export function createDispatcher(application: Application, server?: ServerInfo): Dispatcher {
  const { store, settings, tailer } = application;
  const handlers: Handlers = {
    ...createSystemHandlers(application, server),
    ...createTaskHandlers(application),
    ...createSessionHandlers(application),
    ...createReportHandlers(application),
    ...createNoteHandlers(application),
    ...createTuningHandlers(application),
    ...createSavingsHandlers(application),
    ...createSummaryHandlers(application),
    ...createLimitHandlers(application),
    ...createTeamHandlers(application),
  };
  return async (endpoint, input, id = "") => {
    const fields = validateInput<(typeof endpoints)[typeof endpoint]["input"]>(endpoints[endpoint].input, input);
    try {
      store.environment.assertNotReplaced();
      settings.reload();
      // A one-shot command has already read what its answer needs.
      if (server && !tailer.importing) {
        if (DETAIL_ENDPOINTS.has(endpoint)) await tailer.importAll();
        else if (TOTALS_ENDPOINTS.has(endpoint)) await tailer.importRequests();
      }
      return await handlers[endpoint](fields, id);
    } catch (error) {
      throw toStorageError(error, store.environment.path);
    }
  };
}
