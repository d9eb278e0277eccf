import { SimulatedOrchestrator } from "../../client/demo/orchestrator.ts";
import { generateDemoHistory } from "../../client/demo/scenario.ts";
import { spawnDaemon } from "../support/process.ts";
import { createScratchEnvironment } from "../support/scratch.ts";

/** A daemon on the demo's history, without its live orchestrators, so that no figure changes during a test. */
export async function spawnScenarioDaemon() {
  const { env } = createScratchEnvironment();
  const environment = { claudeDirectory: env.CLAUDE_CONFIG_DIR, now: Date.now, version: "2.1.358" };
  await generateDemoHistory(env, environment, new SimulatedOrchestrator("/synthetic/shop", 1));
  return { env, client: (await spawnDaemon(env)).client };
}

/** The URL path of each view. */
export async function listViewPaths(client) {
  const [task] = (await client.tasks({ state: "measured", limit: 1 })).tasks;
  const [session] = (await client.usage({ by: "session" })).groups;
  return [
    "",
    "explore",
    "optimize",
    "running",
    "estimates?replay=1",
    "tuning",
    `task/${task.id}`,
    `session/${session.key}`,
  ];
}
