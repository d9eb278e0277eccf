import { spawn } from "node:child_process";
import { once } from "node:events";

/** Runs this command again as a child, which has another process id, and returns its exit code. */
export async function respawnCommand(): Promise<number> {
  const child = spawn(process.execPath, [...process.execArgv, ...process.argv.slice(1)], { stdio: "inherit" });
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"] as const) process.on(signal, () => child.kill(signal));
  const [exitCode] = await once(child, "exit");
  return exitCode ?? 1;
}
