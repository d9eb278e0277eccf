import { readFileSync, writeFileSync } from "node:fs";
import { expect, test } from "vitest";
import { createTestApplication } from "../../support/application.ts";

const writeSettings = (app, text) => writeFileSync(app.application.home.settings, text);

const readSettings = (app) => JSON.parse(readFileSync(app.application.home.settings, "utf8"));

test("a person's edit takes effect, with or without a BOM and CRLF, and a patch keeps it", async () => {
  const app = createTestApplication();
  expect(await app.api.settings()).toMatchObject({ appendLimit: 120_000, handoffLimit: 250_000, keepWarmLead: 60 });
  writeSettings(app, '\ufeff{\r\n  "appendLimit": 5000\r\n}\r\n');
  expect((await app.route({ sessions: [app.claude().fill(6000).id] })).rejected).toHaveLength(1);
  expect(await app.api.patchSettings({ keepWarmLead: 30 })).toMatchObject({ appendLimit: 5000, keepWarmLead: 30 });
  expect((await app.api.patchSettings({ appendLimit: null })).appendLimit).toBe(120_000);
  expect(readSettings(app)).toEqual({ keepWarmLead: 30 });
});

test("a bad edit is reported by field, and the last good settings stay, even across a restart", async () => {
  const app = createTestApplication();
  await app.api.patchSettings({ appendLimit: 90_000 });
  writeSettings(app, '{"appendLimit": "lots", "apendLimit": 1, "prices": {"m": {"output": -1}}}');
  await app.restart();
  const fields = (await app.api.health()).settingsErrors.map((error) => error.split(":")[0]);
  expect(fields.sort()).toEqual(["apendLimit", "appendLimit", "prices.m.input", "prices.m.output"]);
  expect((await app.api.settings()).appendLimit).toBe(90_000);

  writeSettings(app, '{"appendLimit": 80000,}');
  await expect(app.api.patchSettings({ keepWarmLead: 30 })).rejects.toMatchObject({ code: "conflict" });
  expect(readFileSync(app.application.home.settings, "utf8")).toBe('{"appendLimit": 80000,}');
  writeSettings(app, '{"appendLimit": 80000}');
  expect((await app.api.health()).settingsErrors).toEqual([]);
});

test("a bad patch names its field and changes nothing", async () => {
  const app = createTestApplication();
  await app.api.patchSettings({ keepWarmLead: 30 });
  for (const patch of [{ appendLimit: -1 }, { policy: "best" }, { limit: 1 }, { handoffLimit: 100_000 }]) {
    const message = expect.stringMatching(`^${Object.keys(patch)[0]}: `);
    await expect(app.api.patchSettings({ ...patch, keepWarmLead: 45 })).rejects.toMatchObject({ status: 400, message });
  }
  expect(readSettings(app)).toEqual({ keepWarmLead: 30 });
  expect((await app.api.patchSettings({ appendLimit: 300_000 })).handoffLimit).toBe(300_000);
});
