/**
 * Makes this process collect garbage before its heap grows. V8 otherwise sizes the heap by the machine's memory, and
 * a scan of 20,000 files leaves it twice as large. Call it before loading modules: a flag invalidates cached code.
 */
export function limitHeapGrowth(): void {
  const { setFlagsFromString } = process.getBuiltinModule("node:v8");
  setFlagsFromString("--semi-space-growth-factor=1");
  setFlagsFromString("--heap-growing-percent=30");
}
