import { closeSync, openSync, writeSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { FilePoller } from "../../../daemon/server/file-poller.ts";
import { waitUntil } from "../../support/process.ts";
import { createScratchEnvironment } from "../../support/scratch.ts";

test("a write to a file that stays open is reported", async () => {
  const path = join(createScratchEnvironment().dir, "rollout.jsonl");
  const descriptor = openSync(path, "a");
  const changedPaths = new Set();
  const poller = new FilePoller((changedPath) => changedPaths.add(changedPath));
  onTestFinished(() => {
    poller.stop();
    closeSync(descriptor);
  });
  poller.add([path]);
  await waitUntil(() => writeSync(descriptor, "{}\n") && changedPaths.size > 0);
  expect([...changedPaths]).toEqual([path]);
});
