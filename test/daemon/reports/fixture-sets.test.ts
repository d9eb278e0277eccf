import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { GROUPINGS, REPORTS } from "../../../proto/constants.ts";
import { endpoints } from "../../../proto/endpoints.ts";
import { matchesSchema } from "../../../proto/validation.ts";
import { createTestApplication } from "../../support/application.ts";
import { runCli, spawnDaemon } from "../../support/process.ts";
import { FIXTURES_DIRECTORY } from "../../support/scratch.ts";

// The test model has no price, so a read weighs 0.1, a 5-minute write 1.25 and an output token 5.

const toIso = (at) => new Date(at).toISOString();

describe("reports on the real CLIs' transcripts", () => {
  const names = ["subagent", "fork", "tools", "compact-manual", "suggestions", "usage-extras", "resume", "cache-ttl"];
  const loadMixedFixtures = () =>
    createTestApplication({
      CLAUDE_CONFIG_DIR: names.map((name) => `${FIXTURES_DIRECTORY}/claude-${name}/claude`).join(),
      CODEX_HOME: `${FIXTURES_DIRECTORY}/codex-subagent-forked/codex`,
    });
  const amounts = {
    breakdown: ({ measured, modelled }) => [
      modelled.toolCalls.tokens,
      measured.tools.reduce((n, { calls }) => n + calls, 0),
    ],
    carry: ({ modelled }) => [modelled.carried, modelled.cost],
    cache: ({ measured }) => Object.values(measured).map(({ cost }) => cost),
    batching: ({ measured, modelled }) => [measured.prompts, measured.pairs, modelled.cost],
    split: ({ modelled }) => modelled.rules.flatMap(({ bare }) => [bare.cuts, bare.cost]),
    join: ({ modelled }) => [modelled.always.joins, modelled.always.cost],
    overview: ({ total, measured }) => [total.requests, total.cost, measured.unattributed?.cost ?? 0],
  };

  test("groups add up to the total, and so do origins and kinds", async () => {
    const app = loadMixedFixtures();
    for (const by of GROUPINGS) {
      const { cost, groups } = await app.usage({ by });
      expect(groups.reduce((sum, group) => sum + group.cost, 0)).toBeCloseTo(cost);
    }
    const { total, measured } = await app.api.report("cache");
    const sumField = (values) => Object.values(values).reduce((sum, value) => sum + value);
    expect(sumField(total.costByKind)).toBeCloseTo((await app.usage()).cost);
    expect(sumField(Object.values(measured).map(({ written }) => written))).toBe(
      total.tokens.cacheWrite5m + total.tokens.cacheWrite1h,
    );
  });

  test("two adjoining windows add up to the whole, for any cut", async () => {
    const app = loadMixedFixtures();
    await app.sweep();
    const cuts = fc.tuple(
      fc.constantFrom(...app.rows("requests").map(({ at }) => at)),
      fc.integer({ min: -1, max: 1 }),
    );
    const property = fc.asyncProperty(cuts, async ([at, off]) => {
      for (const [name, amountsOf] of Object.entries(amounts)) {
        const windows = [{}, { until: toIso(at + off) }, { since: toIso(at + off) }];
        const more = name === "split" ? { excess: 500 } : {};
        const [whole, early, late] = await Promise.all(
          windows.map((window) => app.api.report(name, { ...window, ...more }).then(amountsOf)),
        );
        for (const [index, amount] of whole.entries()) expect(early[index] + late[index]).toBeCloseTo(amount, 3);
      }
    });
    await fc.assert(property, { numRuns: 25 });
  });

  test("every report matches its schema and renders, with a daemon and with no transcripts", async () => {
    const [app, empty] = [loadMixedFixtures(), createTestApplication()];
    const { client } = await spawnDaemon(app.env);
    for (const name of REPORTS) {
      for (const api of [client, empty.api])
        expect(matchesSchema(endpoints[name].output, await api.report(name))).toBe(true);
      const { status, stdout } = await runCli(app.env, "report", name);
      expect([status, /NaN|undefined|null/.test(stdout)]).toEqual([0, false]);
    }
    expect(matchesSchema(endpoints.compare.output, await client.compare())).toBe(true);
    expect(await runCli(app.env, "report", "cache", "--top", "3")).toMatchObject({
      status: 2,
      stderr: expect.stringContaining("top"),
    });
    expect(await runCli(app.env, "report", "--since", "03/04/2026")).toMatchObject({
      status: 2,
      stderr: expect.stringContaining("ambiguous"),
    });
  });
});
