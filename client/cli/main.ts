import { CommanderError } from "commander";
import { claimProcessId } from "../../daemon/index.ts";
import { ReckonError } from "../../proto/error.ts";
import { getErrorCode } from "../../proto/error-code.ts";
import { sanitizeText } from "../../proto/format.ts";
import { getHomePaths } from "../../proto/home.ts";
import { getErrorMessage } from "./output/text.ts";
import { program } from "./program.ts";

// A consumer such as `head` may close the pipe early.
process.stdout.on("error", (error) => {
  if (getErrorCode(error) !== "EPIPE") console.error(`reckon: the output could not be written (${error.message})`);
  process.exit(getErrorCode(error) === "EPIPE" ? 0 : 1);
});

async function runProgram(): Promise<void> {
  const args = process.argv.slice(2);
  const isBare = args.every((arg) => arg === "--json");
  if (claimProcessId(getHomePaths(process.env).store))
    await program.parseAsync(isBare ? ["summary", ...args] : args, { from: "user" });
  else process.exitCode = await (await import("./respawn.ts")).respawnCommand();
}

runProgram().catch((error) => {
  if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? 0 : 2;
  else {
    console.error(`reckon: ${sanitizeText(getErrorMessage(error))}`);
    process.exitCode =
      error instanceof ReckonError && ["invalid", "not_found", "too_large"].includes(error.code) ? 2 : 1;
  }
});
