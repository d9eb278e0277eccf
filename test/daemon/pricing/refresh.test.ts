import { once } from "node:events";
import { createServer } from "node:http";
import { describe, expect, onTestFinished, test } from "vitest";
import { silentLog } from "../../../daemon/base/log.ts";
import { createPriceRefresher } from "../../../daemon/pricing/refresh.ts";
import { createTestApplication } from "../../support/application.ts";
import { NOW } from "../../support/prices.ts";
import { spawnDaemon, waitUntil } from "../../support/process.ts";
import { createScratchEnvironment } from "../../support/scratch.ts";

describe("the download", () => {
  const list = {
    sample_spec: { input_cost_per_token: 0, litellm_provider: "one of many" },
    "us.anthropic.claude-new-1-v1:0": {
      litellm_provider: "bedrock",
      input_cost_per_token: 9e-6,
      output_cost_per_token: 9e-6,
    },
    "claude-new-1": {
      litellm_provider: "anthropic",
      input_cost_per_token: 7e-6,
      output_cost_per_token: 35e-6,
      cache_read_input_token_cost: 0.35e-6,
      input_cost_per_token_above_200k_tokens: 14e-6,
      output_cost_per_token_above_200k_tokens: 50e-6,
      max_input_tokens: 500_000,
    },
  };

  async function startPriceServer() {
    const state = { seen: [], answer: [200, JSON.stringify(list)] };
    const server = createServer((request, response) => {
      state.seen.push(request);
      response.writeHead(state.answer[0]).end(state.answer[1]);
    }).listen(0, "127.0.0.1");
    await once(server, "listening");
    onTestFinished(() => server.close());
    return Object.assign(state, {
      env: { RECKON_OFFLINE: "", RECKON_PRICES_URL: `http://127.0.0.1:${server.address().port}/p.json` },
    });
  }

  const refreshPrices = (app) =>
    createPriceRefresher(app.application.prices, app.application.home.prices, app.env, app.clock, silentLog).runIfDue();

  test("is cached for 24 hours, across restarts, and kept after a failure", async () => {
    const server = await startPriceServer();
    const app = createTestApplication(server.env);
    await refreshPrices(app);
    const price = {
      rates: { input: 7, cacheRead: 0.35, cacheWrite5m: 8.75, cacheWrite1h: 14, output: 35 },
      longContext: { above: 200_000, rates: { input: 14, cacheRead: 0.7, output: 50 } },
      window: 500_000,
    };
    expect(app.application.prices.getPrice("claude-new-1", NOW)).toMatchObject(price);

    await app.restart({ downMinutes: 23 * 60 });
    await refreshPrices(app);
    expect(server.seen).toHaveLength(1);

    app.skip(61);
    for (const answer of [
      [500, "{}"],
      [200, "<html>"],
      [200, "{}"],
    ]) {
      server.answer = answer;
      await refreshPrices(app);
    }
    expect(server.seen).toHaveLength(4);
    expect(app.application.prices.getPrice("claude-new-1", NOW)).toMatchObject(price);
    expect(app.application.prices.getPrice("claude-opus-5", NOW).rates.input).toBe(5);
  });

  test("is not made offline", async () => {
    const server = await startPriceServer();
    await refreshPrices(createTestApplication({ ...server.env, RECKON_OFFLINE: "1" }));
    expect(server.seen).toEqual([]);
  });

  test("is made by the daemon, and sends no user data", async () => {
    const server = await startPriceServer();
    const { client } = await spawnDaemon(createScratchEnvironment(server.env).env);
    await waitUntil(async () => (await client.health()).pricesDownloadedAt);
    expect(server.seen.map(({ method, url, headers }) => [method, url, Object.keys(headers).sort()])).toEqual([
      ["GET", "/p.json", ["connection", "host"]],
    ]);
  });
});
