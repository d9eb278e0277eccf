import type { Agent } from "../../proto/fields.ts";
import type { AgentChange } from "../model/agent-change.ts";
import type { ReadonlyStore } from "../store/store.ts";

/** The change of `agent`'s settings that has a part on trial; of any agent's if `agent` is omitted. */
export const findOpenTrial = ({ agentChanges }: ReadonlyStore, agent?: Agent): AgentChange | undefined =>
  agentChanges
    .list()
    .find((change) => (!agent || change.agent === agent) && change.parts.some(({ state }) => state === "trial"));
