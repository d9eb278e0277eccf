import { mkdtempDisposableSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { createApplication } from "../../daemon/app/application.ts";
import { buildSessionSample } from "../../daemon/savings/session-sample.ts";
import { EFFECTS, simulateTrials } from "../support/trial-simulation.ts";

// node test/bench/trials.ts <directory>…
// Simulates trials on the long sessions in each directory's claude/ and codex/, each history on its own and then pooled.

const part = { setting: "compactAt", after: 130_000 };
const pooled = [];

function printRates(name, samples) {
  const rates = Object.entries(EFFECTS).map(
    ([effect, apply]) => `${effect} ${JSON.stringify(simulateTrials(samples, apply))}`,
  );
  console.log(`${name}: ${samples.length} sessions\n  ${rates.join("\n  ")}`);
}

for (const directory of process.argv.slice(2)) {
  using home = mkdtempDisposableSync(join(tmpdir(), "reckon-"));
  const env = {
    HOME: home.path,
    RECKON_HOME: home.path,
    CLAUDE_CONFIG_DIR: resolve(directory, "claude"),
    CODEX_HOME: resolve(directory, "codex"),
  };
  await using application = createApplication({ env, isDaemon: false });
  await application.tailer.importAll();
  const context = application.getContext();
  for (const [agent, threads] of Map.groupBy(
    context.store.threads.list().filter(({ parent }) => parent === null),
    ({ agent }) => agent,
  )) {
    const samples = threads.flatMap(
      ({ id }) => buildSessionSample(context, id, { parts: [part] }, part, Infinity) ?? [],
    );
    if (samples.length >= 10) printRates(`${directory} (${agent})`, samples);
    pooled.push(...samples);
  }
}
printRates("pooled", pooled);
