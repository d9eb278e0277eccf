import { expect, test } from "vitest";
import { ClaudeSession } from "../support/agents.ts";
import { runCli, runCliJson, spawnDaemon } from "../support/process.ts";
import { createScratchEnvironment } from "../support/scratch.ts";

test("3M is refused as ambiguous", async () => {
  expect(await runCli(createScratchEnvironment().env, "usage", "--since", "3M")).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("3m or 3mo"),
  });
});

test("days follow the shell's TZ through a daemon, however it is spelled", async () => {
  const { env } = createScratchEnvironment({ TZ: "America/Los_Angeles" });
  new ClaudeSession(env, () => Date.parse("2026-06-01T20:00Z")).turn();
  await spawnDaemon(env);
  for (const [zone, day] of [
    ["JST-9", "2026-06-02"],
    [":Asia/Tokyo", "2026-06-02"],
    ["", "2026-06-01"],
  ])
    expect((await runCliJson({ ...env, TZ: zone }, "usage", "--by", "day")).groups[0].key, zone).toBe(day);
});

test("a body that is not UTF-8, or is nested deeply, is refused", async () => {
  const daemon = await spawnDaemon(createScratchEnvironment().env);
  const body = Buffer.from('{"cwd":"/srv/shop","label":"café"}', "latin1");
  const response = await daemon.raw.request({ method: "POST", path: "/route", body });
  expect(await response.body.json()).toEqual({ code: "invalid", message: "the request: the body is not UTF-8" });
  for (const depth of [5000, 100_000])
    for (const [open, close] of [
      ['{"a":', "}"],
      ["[", "]"],
    ]) {
      const patch = `{"prices":${open.repeat(depth)}1${close.repeat(depth)}}`;
      expect((await daemon.http("PATCH", "/settings", patch)).status).toBe(400);
    }
});
