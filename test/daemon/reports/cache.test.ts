import { describe, expect, test } from "vitest";
import { createTestApplication } from "../../support/application.ts";
import { getReport } from "../../support/reports.ts";

describe("cache", () => {
  test("splits writes by origin", async () => {
    const app = createTestApplication();
    const session = app.claude().turn({ read: 5000, write: 15_000 }).turn({ read: 20_000, write: 1000 });
    app.skip(6);
    session.turn({ read: 5000, write: 16_000 + 2000 });
    app.skip(1);
    session.turn({ read: 3000, write: 20_000 + 500 });
    const { measured, modelled } = await getReport(app, "cache");
    expect(measured).toMatchObject({
      sessionStart: { written: 15_000 },
      newContent: { written: 3500, requests: 3 },
      afterExpiry: { written: 16_000, cost: 20_000 },
      whileWarm: { written: 20_000, cost: 25_000 },
    });
    expect(modelled).toMatchObject({ afterExpiry: { cost: 16_000 * 1.15 }, whileWarm: { cost: 20_000 * 1.15 } });
  });

  test("an hour's lifetime holds through a pause, and Codex's misses are plain input", async () => {
    const app = createTestApplication();
    const [claude, codex] = [app.claude().turn({ write1h: 20_000 }), app.codex().turn({ input: 30_000 })];
    codex.turn({ read: 29_500, input: 1500 });
    app.skip(30);
    claude.turn({ write1h: 20_000 });
    codex.turn({ input: 32_000 });
    expect((await getReport(app, "cache")).measured).toMatchObject({
      sessionStart: { written: 20_000, input: 30_000 },
      newContent: { written: 0, input: 1500 + 1000 },
      afterExpiry: { written: 0, input: 31_000 },
      whileWarm: { written: 20_000, input: 0 },
    });
  });
});
