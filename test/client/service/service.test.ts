import { join, resolve } from "node:path";
import { parse } from "plist";
import { expect, test } from "vitest";
import { createServiceManager, renderServiceDefinition } from "../../../client/service/service.ts";
import { createScratchEnvironment } from "../../support/scratch.ts";

test("a service gets absolute paths, except for a variable that the agent resolves itself", () => {
  const { env } = createScratchEnvironment({ QWEN_HOME: "~/qwen", XDG_DATA_HOME: "data", OPENCODE_DB: "work.db" });
  expect(parse(renderServiceDefinition(createServiceManager(env, "launchd"), env)).EnvironmentVariables).toMatchObject({
    QWEN_HOME: join(env.HOME, "qwen"),
    XDG_DATA_HOME: resolve("data"),
    OPENCODE_DB: "work.db",
  });
});
