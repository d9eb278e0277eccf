import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { Reckon } from "../../client/index.ts";
import { CLI_PATH } from "./process.ts";

/** Starts `reckon demo`, and stops it when the test ends. */
export async function startDemo(env) {
  const child = spawn(process.execPath, [CLI_PATH, "demo", "--json"], { env, stdio: ["ignore", "pipe", "inherit"] });
  const exited = once(child, "close");
  const stop = () => child.kill("SIGINT") && exited;
  onTestFinished(stop);
  const started = JSON.parse((await once(child.stdout, "data"))[0]);
  const client = new Reckon({ socket: join(started.home, "reckon.sock") });
  onTestFinished(() => client.close());
  return { ...started, client, stop };
}
