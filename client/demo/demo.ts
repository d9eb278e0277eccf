import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { startDaemon } from "../../daemon/index.ts";
import { getHomePaths } from "../../proto/home.ts";
import { Reckon } from "../sdk/reckon.ts";
import { SimulatedOrchestrator } from "./orchestrator.ts";
import { generateDemoHistory } from "./scenario.ts";

export interface Demo {
  env: { RECKON_HOME: string };
  api: Reckon;
  /** Runs two orchestrators until `signal` aborts. */
  runOrchestrators(signal: AbortSignal): Promise<void>;
}

/** Runs `use` against a real daemon on generated transcripts, in a temporary directory that is removed afterwards. */
export async function withDemoDaemon(port: number, use: (demo: Demo) => Promise<void>): Promise<void> {
  const directory = mkdtempSync(join(tmpdir(), "reckon-demo-"));
  const env = {
    HOME: directory,
    RECKON_HOME: join(directory, "reckon"),
    CLAUDE_CONFIG_DIR: join(directory, "claude"),
    CODEX_HOME: join(directory, "codex"),
    RECKON_CLAUDE_MANAGED_DIR: join(directory, "managed"),
    RECKON_OFFLINE: "1",
  };
  const environment = { claudeDirectory: env.CLAUDE_CONFIG_DIR, now: Date.now, version: "2.1.358" };
  const orchestrators = [
    new SimulatedOrchestrator("/synthetic/shop", 1),
    new SimulatedOrchestrator("/synthetic/billing", 2),
  ] as const;
  try {
    await generateDemoHistory(env, environment, orchestrators[0]);
    const daemon = await startDaemon({ env, port, logTarget: "none" });
    const api = new Reckon({ socket: getHomePaths(env).socket, routeTimeoutMs: 10_000 });
    async function runOrchestrators(signal: AbortSignal): Promise<void> {
      const runtime = { api, environment, wait: (ms: number) => sleep(ms, undefined, { signal }) };
      const working = orchestrators.map(async (orchestrator) => {
        while (!signal.aborted) await orchestrator.runTask(runtime, 1.5);
      });
      await Promise.all(working).catch((error) => {
        if (!signal.aborted) throw error;
      });
    }
    try {
      await daemon.imported;
      await use({ env, api, runOrchestrators });
    } finally {
      await api.close();
      await daemon[Symbol.asyncDispose]();
    }
  } finally {
    rmSync(directory, { recursive: true, force: true });
  }
}
