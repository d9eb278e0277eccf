import { poolTrials } from "../../savings/pool-trials.ts";
import type { Application } from "../application.ts";
import type { Handlers } from "./types.ts";

export function createTeamHandlers({ team }: Application) {
  return {
    teamStatus: () => team.getStatus(),
    teamSync: ({ dryRun }) => (dryRun ? team.previewSync() : team.sync()),
    teamUsage: (query) => team.queryUsage(query),
    teamSavings: async () => poolTrials(await team.listTrials()),
  } satisfies Partial<Handlers>;
}
