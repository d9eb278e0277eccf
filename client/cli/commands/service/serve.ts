import { limitHeapGrowth, startDaemon } from "../../../../daemon/index.ts";

/** Every commit is atomic, so whatever is still running after this can be cut off. */
const STOP_TIMEOUT_MS = 1700;

/** Runs the daemon until SIGINT, SIGTERM or SIGHUP. */
export async function serveUntilSignal(port: number, logFile: string | undefined): Promise<void> {
  process.umask(0o077);
  limitHeapGrowth();
  const stopSignal = new Promise<string>((resolve) => {
    for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.once(signal, () => resolve(signal));
  });
  await using daemon = await startDaemon({ env: process.env, port, logTarget: logFile ? { file: logFile } : "stdout" });
  process.on("uncaughtExceptionMonitor", (err) => daemon.log.error({ err }, "uncaught exception"));
  const cause = await Promise.race([stopSignal, daemon.orphaned]);
  setTimeout(() => process.exit(typeof cause === "string" ? 0 : 1), STOP_TIMEOUT_MS).unref();
  if (typeof cause === "string") return daemon.log.info({ signal: cause }, "stopping");
  daemon.log.error({}, cause.message);
  throw cause;
}
