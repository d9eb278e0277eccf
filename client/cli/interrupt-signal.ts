/** Aborts on SIGINT, SIGTERM or SIGHUP, with the signal's name as the reason, instead of exiting. */
export function createInterruptSignal(): AbortSignal {
  const controller = new AbortController();
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => controller.abort(signal));
  // A closed pipe, as with `| head`, must not skip the cleanup.
  process.stdout.removeAllListeners("error").on("error", () => controller.abort("SIGPIPE"));
  return controller.signal;
}
