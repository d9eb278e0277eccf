import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { createHookedApplication } from "../../support/hooks.ts";

describe("the re-read guard", () => {
  async function setUpOneRead({ rereadGuard = true, succeeds = true } = {}) {
    const { app, send } = createHookedApplication();
    await app.api.patchSettings({ rereadGuard });
    const session = app.claude().turn({ read: 30_000 });
    const read = { path: join(app.dir, "a.ts"), whole: true };
    writeFileSync(read.path, "one");
    const isDenied = async (more) => "hookSpecificOutput" in (await send("PreToolUse", session, { read, ...more }));
    expect(await isDenied()).toBe(false);
    if (succeeds) await send("PostToolUse", session, { read });
    session.turn({ read: 31_000 });
    return { app, send, session, read, isDenied };
  }

  test("denies a re-read but allows its retry, and only if it is enabled and the first read succeeded", async () => {
    const { isDenied, read } = await setUpOneRead();
    expect([await isDenied({ read: { ...read, whole: false } }), await isDenied({ agentId: "a1" })]).toEqual([
      false,
      false,
    ]);
    expect([await isDenied(), await isDenied(), await isDenied()]).toEqual([true, false, true]);
    expect(await (await setUpOneRead({ rereadGuard: false })).isDenied()).toBe(false);
    expect(await (await setUpOneRead({ succeeds: false })).isDenied()).toBe(false);
  });

  test.each([
    ["a change", ({ read }) => writeFileSync(read.path, "other")],
    ["a compaction's hook", ({ send, session }) => send("PreCompact", session)],
    [
      "a compaction whose hook was missed",
      ({ session }) => session.write({ type: "system", subtype: "compact_boundary" }),
    ],
    ["a rewind", ({ session }) => session.turn({ read: 30_500 })],
  ])("does not deny after %s", async (_, happen) => {
    const scene = await setUpOneRead();
    await happen(scene);
    expect(await scene.isDenied()).toBe(false);
  });
});
