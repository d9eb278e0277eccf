import type { Command } from "commander";
import {
  addCommandWithJsonOption,
  addTimeWindowOptions,
  createIntegerParser,
  parsePositiveNumber,
  resolveTimeOptions,
} from "../../options.ts";
import { runApiCommandAndPrint } from "../../run-command.ts";
import { renderBacktest, renderBenchTable } from "./render.ts";

export function addBacktestCommands(program: Command): void {
  addCommandWithJsonOption(
    program,
    "bench",
    "compare estimated and measured cost for the five newest large transcripts",
  ).action(({ json }) =>
    runApiCommandAndPrint({ json, history: "complete", call: (api) => api.bench(), render: renderBenchTable }),
  );

  addTimeWindowOptions(
    addCommandWithJsonOption(
      program,
      "backtest",
      "replay your history to show the estimates' error and each routing policy's cost",
    ),
  )
    .option(
      "--reread <tokens>",
      "tokens re-read after each handoff, unknown to the policies (default: 10000)",
      createIntegerParser(0, 1_000_000),
    )
    .option(
      "--read-weight <weight>",
      "the cache read price as a fraction of the input price, such as 0.025 (default: each model's)",
      parsePositiveNumber,
    )
    .action(async ({ json, ...options }) => {
      const filter = await resolveTimeOptions(options);
      await runApiCommandAndPrint({
        json,
        history: "complete",
        call: (api) => api.backtest(filter),
        render: renderBacktest,
      });
    });
}
