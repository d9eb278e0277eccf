import { setImmediate } from "node:timers/promises";

const SLICE_MS = 1;

/** Runs a generator, and yields to the event loop every SLICE_MS so that routes are answered meanwhile. */
export async function runTimeSliced<T>(work: Generator<void, T>): Promise<T> {
  for (let sliceStart = performance.now(); ;) {
    const step = work.next();
    if (step.done) return step.value;
    if (performance.now() - sliceStart < SLICE_MS) continue;
    await setImmediate();
    sliceStart = performance.now();
  }
}

export function runToCompletion<T>(work: Generator<void, T>): T {
  for (let step = work.next(); ; step = work.next()) if (step.done) return step.value;
}
