import { expect, test } from "vitest";
import { parseLiteLlmPrices } from "../../../daemon/pricing/litellm.ts";
import { PriceBook } from "../../../daemon/pricing/price-book.ts";
import { createTestApplication } from "../../support/application.ts";
import { NOW } from "../../support/prices.ts";

async function getUsd(model, options) {
  const app = createTestApplication();
  app.claude({ model }).turn({ output: 0, ...options });
  return (await app.usage()).usd;
}

test.each([
  ["claude-fable-5-2", 8, 0.2],
  ["claude-fable-5-1", 10, 0.25],
  ["claude-fable-5", 10, 1],
  ["claude-opus-5-6", 4, 0.2],
  ["claude-opus-5-6[1m]", 4, 0.2],
  ["claude-opus-5", 5, 0.5],
  ["claude-sonnet-5-6", 2, 0.1],
  ["claude-sonnet-4-20250514", 3, 0.3],
  ["claude-sonnet-4-5@20250929", 3, 0.3],
  ["claude-3-5-haiku-20241022", 0.8, 0.08],
  ["anthropic/claude-haiku-4.5", 1, 0.1],
  ["global.anthropic.claude-haiku-4-5-20251001-v1:0", 1, 0.1],
  ["eu.anthropic.claude-haiku-4-5-20251001-v1:0", 1.1, 0.11],
  ["arn:aws:bedrock:us-east-1:1:inference-profile/us.anthropic.claude-opus-4-6-v1", 5.5, 0.55],
  ["claude-mythos-5", 10, 1],
  ["claude-mythos-5-1", 10, 0.25],
  ["claude-mythos-5-2", 8, 0.2],
  ["anthropic/claude-4.6-opus-20260205", 5, 0.5],
  ["claude-opus-4-5-thinking", 5, 0.5],
  ["claude-sonnet-4-5-20250929-thinking", 3, 0.3],
  ["anthropic/claude-3.7-sonnet:thinking", 3, 0.3],
  ["openrouter,anthropic/claude-sonnet-4.5", 3, 0.3],
  ["databricks-claude-sonnet-4-5", 3, 0.3],
  ["anthropic--claude-4.5-sonnet", 3, 0.3],
  ["claude-3-5-sonnet-v2@20241022", 3, 0.3],
  ["claude-opus-4-6@default", 5, 0.5],
  ["us-gov.anthropic.claude-sonnet-4-5-20250929-v1:0", 3.6, 0.36],
  ["openai.gpt-5.4", 2.75, 0.275],
  ["azure/eu/gpt-5.4", 2.75, 0.275],
  ["gpt-5.4(high)", 2.5, 0.25],
  ["gpt-5.4-xhigh", 2.5, 0.25],
  ["z-ai/glm-4.6", 0.6, 0.11],
  ["GLM-5.2", 1.4, 0.26],
  ["moonshotai/kimi-k2-thinking", 0.6, 0.15],
  ["gpt-4o", 2.5, 1.25],
  ["openai:gpt-5.4", 2.5, 0.25],
  ["claude-sonnet-4-5-thinking-20250929", 3, 0.3],
  ["gpt-6.3-astra", 8, 0.4],
  ["gpt-6.1-terra", 1, 0.05],
  ["gpt-6.1-sol", 2, 0.1],
  ["gpt-5.1-codex", 1.25, 0.125],
])("%s costs $%d in and $%d to read", (model, input, cacheRead) => {
  const { rates } = new PriceBook().getPrice(model, NOW);
  expect(rates.input).toBeCloseTo(input, 9);
  expect(rates.cacheRead).toBeCloseTo(cacheRead, 9);
});

test.each(["claude-opus-5-9", "claude-opus-4-10", "arn:aws:bedrock:us-east-1:1:application-inference-profile/abc"])(
  "%s is not guessed from a relative",
  (model) => expect(new PriceBook().getPrice(model, NOW)).toBeNull(),
);

test.each(["qwen3-coder-plus", "zai-glm-5-3", "gpt-oss-120b-maas"])(
  "%s has no bundled price from a reseller",
  (model) => expect(new PriceBook().getPrice(model, NOW)).toBeNull(),
);

const createTier = (start, end, input, output) => ({
  range: [start, end],
  input_cost_per_token: input / 1e6,
  cache_read_input_token_cost: input / 1e7,
  output_cost_per_token: output / 1e6,
});
const TIERS = [createTier(0, 32_000, 1, 5), createTier(32_000, 128_000, 2, 9), createTier(128_000, 1e6, 6, 60)];

test("each request pays one of several downloaded tiers, chosen by its prompt, at the vendor's own price", async () => {
  const app = createTestApplication();
  const models = parseLiteLlmPrices({
    "groq/qwen-new": { litellm_provider: "groq", input_cost_per_token: 9e-6, output_cost_per_token: 9e-6 },
    "dashscope/qwen-new": { litellm_provider: "dashscope", tiered_pricing: TIERS },
  });
  app.application.prices.setDownloadedList({ downloadedAt: NOW, models });
  const session = app.claude({ model: "qwen-new" });
  session.turn({ input: 128_000, output: 1000 }).turn({ input: 1000, read: 200_000, output: 1000 });
  const upperTiersUsd = 0.256 + 0.009 + (0.006 + 0.12 + 0.06);
  expect((await app.usage()).usd).toBeCloseTo(upperTiersUsd, 9);
  session.turn({ input: 32_000, output: 1000 });
  expect((await app.usage()).usd).toBeCloseTo(upperTiersUsd + 0.037, 9);
  await app.api.patchSettings({ prices: { "qwen-new": { input: 0.5 } } });
  expect((await app.usage()).usd).toBeCloseTo((upperTiersUsd + 0.037) / 2, 9);
});

test.each([
  ["a gap", [TIERS[0], TIERS[2]]],
  ["a missing rate", [TIERS[0], { range: [32_000, 128_000] }]],
  ["an implausible last rate", [TIERS[0], TIERS[1], createTier(128_000, 1e6, 6000, 60_000)]],
])("downloaded tiers with %s leave the model unpriced", (_, tiers) => {
  const book = new PriceBook();
  const list = { "dashscope/qwen-new": { litellm_provider: "dashscope", tiered_pricing: tiers } };
  book.setDownloadedList({ downloadedAt: NOW, models: parseLiteLlmPrices(list) });
  expect(book.getPrice("qwen-new", NOW)).toBeNull();
});

test("a request is priced as of its day", () => {
  const getInputRate = (day) => new PriceBook().getPrice("gpt-5.6-sol", Date.parse(day)).rates.input;
  expect([getInputRate("2026-07-15"), getInputRate("2026-09-15")]).toEqual([5, 4]);
});

test("each request pays for its lifetime, tier, speed, region and searches", async () => {
  const million = 1_000_000;
  expect(await getUsd("claude-opus-5-6", { write: million })).toBe(5);
  expect(await getUsd("claude-opus-5-6", { write1h: million })).toBe(8);
  expect(await getUsd("claude-opus-5-6", { input: million, usage: { speed: "fast" } })).toBe(8);
  expect(await getUsd("claude-opus-4-7", { input: million, usage: { speed: "fast" } })).toBe(30);
  expect(await getUsd("claude-opus-5-6", { input: million, usage: { inference_geo: "us" } })).toBe(4.4);
  expect(
    await getUsd("claude-opus-5-6", { input: million, usage: { server_tool_use: { web_search_requests: 3 } } }),
  ).toBe(4.03);
  expect(await getUsd("claude-haiku-5-5", { input: 100_000, output: 1000 })).toBe(0.0105);
  expect(await getUsd("claude-haiku-5-5", { input: 1, read: 100_000, output: 1000 })).toBe(0.0075005);
});

test("Codex's priority tier holds until it is changed, and a long prompt reprices its whole request", async () => {
  const app = createTestApplication();
  const setTier = (service_tier) => ({ type: "thread_settings_applied", thread_settings: { service_tier } });
  const session = app.codex().write("event_msg", setTier("priority")).turn({ input: 100_000, output: 0 });
  expect((await app.usage()).usd).toBe(1.25);
  session.write("event_msg", setTier("default")).turn({ input: 300_000, output: 10_000 });
  expect((await app.usage()).usd).toBe(1.25 + 3 + 0.45);
});

test("an unknown model is unpriced, not free, until the user prices it", async () => {
  const app = createTestApplication();
  app
    .claude({ model: "mystery" })
    .turn({ read: 1_000_000, output: 1000 })
    .turn({ model: "claude-haiku-4-5", input: 1_000_000, output: 0 });
  expect(await app.usage()).toMatchObject({
    cost: 1_105_000,
    usd: null,
    unpriced: { models: ["mystery"], requests: 1, restUsd: 1 },
  });
  await app.api.patchSettings({ prices: { mystery: { input: 2, output: 20 }, "claude-haiku-4-5": { input: 0.5 } } });
  const usage = await app.usage();
  expect(usage.usd).toBe(0.2 + 0.02 + 0.5);
  expect(usage.unpriced).toBeUndefined();
});

test("a price that varies by the time of day is applied to each request", async () => {
  const app = createTestApplication();
  const session = app.claude({ model: "deepseek-v4-pro" });
  // The test's clock starts at midnight UTC, and the peak rate applies from 01:00 to 04:00.
  app.skip(30);
  for (let index = 0; index < 6; index++) {
    session.turn({ input: 1_000_000, output: 0 });
    app.skip(45);
  }
  expect((await app.usage()).usd).toBeCloseTo(2 * 0.66 + 4 * 1.32, 9);
});

test.each([
  [{ cacheWrite1h: 60 }, { input: 3, cacheWrite1h: 6 }],
  [{ cacheWrite1h: 0.6 }, { input: 3, cacheWrite1h: 6 }],
  [{ cacheRead: 30 }, { input: 3, cacheRead: 0.3 }],
  [{ output: 15_000 }, { input: 3, output: 15 }],
  [
    { input: 3000, cacheRead: 300, cacheWrite5m: 3750, cacheWrite1h: 6000, output: 15_000 },
    { input: 3, output: 15 },
  ],
  [
    { input: 2, output: 10, cacheWrite5m: 2.5, cacheWrite1h: 40 },
    { input: 2, output: 10, cacheWrite1h: 4 },
  ],
])("a download with the rates %o gives %o", (rates, expected) => {
  const book = new PriceBook();
  const bundled = book.getPrice("claude-sonnet-4-6", NOW);
  book.setDownloadedList({
    downloadedAt: NOW,
    models: [["claude-sonnet-4-6", { ...bundled, rates: { ...bundled.rates, ...rates } }]],
  });
  expect(book.getPrice("claude-sonnet-4-6", NOW).rates).toMatchObject(expected);
});

test("a task that finished unpriced gets dollars once its model has a price, and then keeps them", async () => {
  const app = createTestApplication();
  const { taskId, sessionId } = await app.route();
  app.claude({ id: sessionId, model: "new-model" }).turn({ input: 1_000_000, output: 0 });
  expect((await app.api.finish(taskId)).measured.usd).toBeNull();
  app.skip(24 * 60);
  for (const input of [3, 7]) {
    await app.api.patchSettings({ prices: { "new-model": { input } } });
    expect((await app.api.tasks()).tasks[0].measured.usd).toBe(3);
  }
});
