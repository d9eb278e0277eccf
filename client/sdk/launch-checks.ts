import { statSync } from "node:fs";
import { delimiter, resolve } from "node:path";
import { getAgentAdapter } from "../../daemon/index.ts";
import { DEFAULT_AGENT } from "../../proto/constants.ts";
import { ReckonError } from "../../proto/error.ts";
import { formatSetPriceHint } from "../../proto/format.ts";
import type { RouteRequest } from "../../proto/route.ts";
import { isExecutable } from "../service/is-executable.ts";
import type { Api } from "./api.ts";

// These run before the route, so that a refusal leaves no task.

export function assertAgentCanStart({ agent = DEFAULT_AGENT, cwd }: RouteRequest): void {
  if (!statSync(cwd, { throwIfNoEntry: false })?.isDirectory())
    throw new ReckonError("invalid", `cwd: there is no such directory: ${cwd}`);
  const { launcher, displayName } = getAgentAdapter(agent);
  const directories = (process.env.PATH ?? "/usr/bin:/bin").split(delimiter);
  if (!directories.some((directory) => isExecutable(resolve(cwd, directory, launcher.executable))))
    throw new Error(
      `"${launcher.executable}" is not on your PATH; install ${displayName}, or add its directory to PATH`,
    );
}

export async function assertBudgetIsEnforceable(api: Api, request: RouteRequest): Promise<void> {
  if ((request.budget?.usd ?? request.labelBudget?.usd) === undefined) return;
  // The real route follows, and handles any error.
  const model = (await api.route({ ...request, dryRun: true }).catch(() => null))?.unpricedModel;
  if (model === undefined) return;
  throw new ReckonError(
    "invalid",
    `budget: ${model} has no price, so a dollar budget cannot be enforced. ${formatSetPriceHint([model])}`,
  );
}
