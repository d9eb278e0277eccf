import { Counter, Gauge, Histogram, Registry } from "prom-client";
import type { RouteAnswer } from "../../../proto/route.ts";
import { TUNED_SETTINGS } from "../../../proto/tuning.ts";
import type { Application } from "../../app/application.ts";
import { listSpendBudgets } from "../../reports/budgets.ts";
import { runUsageQuery } from "../../reports/usage-query.ts";
import { listSubscriptionLimits } from "../../sessions/limits.ts";

/** Every label takes its values from a fixed list. None is a lane, a path, a model or any other text of a user's. */
export class Metrics {
  readonly contentType = Registry.PROMETHEUS_CONTENT_TYPE;
  readonly #application: Application;
  readonly #routes = new Histogram({
    name: "reckon_route_duration_seconds",
    help: "Time to answer a route, since the daemon started",
    labelNames: ["route", "basis"],
    buckets: [0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 1],
    registers: [],
  });

  constructor(application: Application) {
    this.#application = application;
  }

  observeRoute({ route, basis }: RouteAnswer, ms: number): void {
    this.#routes.observe({ route, basis }, ms / 1000);
  }

  /** All but the route times are read from the store, so they survive restarts. */
  async render(): Promise<string> {
    const { store, getContext, settings, tailer } = this.#application;
    if (!tailer.importing) await tailer.importRequests();
    const registry = new Registry();
    const buildMetricOptions = (name: string, help: string, labelNames: string[]) => ({
      name: `reckon_${name}`,
      help,
      labelNames,
      registers: [registry],
    });
    const createCounter = (name: string, help: string, ...labels: string[]) =>
      new Counter(buildMetricOptions(name, help, labels));
    const createGauge = (name: string, help: string, ...labels: string[]) =>
      new Gauge(buildMetricOptions(name, help, labels));
    registry.registerMetric(this.#routes);

    const requests = createCounter("requests_total", "Requests in the transcripts", "agent");
    const tokens = createCounter("tokens_total", "Their tokens", "agent", "kind");
    // Not counters: a new price changes these for the past too.
    const dollars = createGauge("list_price_dollars", "List price of the requests whose model has one", "agent");
    const unpriced = createGauge("unpriced_requests", "Requests left out of the list price", "agent");
    for (const usage of (await runUsageQuery(getContext(), { by: "agent" })).groups ?? []) {
      const agent = String(usage.key);
      requests.inc({ agent }, usage.requests);
      for (const [kind, count] of Object.entries(usage.tokens)) tokens.inc({ agent, kind }, count);
      dollars.set({ agent }, usage.usd ?? usage.unpriced?.restUsd ?? 0);
      unpriced.set({ agent }, usage.unpriced?.requests ?? 0);
    }

    createCounter("tasks_total", "Tasks opened").inc(store.tasks.getNextNumber() - 1);
    const open = createGauge("open_tasks", "Tasks that hold a lease", "state");
    for (const state of ["routed", "running"]) open.set({ state }, 0);
    for (const { state } of store.tasks.listOpen()) open.inc({ state });
    const limitUsed = createGauge(
      "limit_used_percent",
      "Of each current subscription window",
      "agent",
      "window_minutes",
    );
    for (const { agent, name, windowMinutes, usedPercent, expired } of listSubscriptionLimits(getContext()))
      if (!expired && name === null) limitUsed.set({ agent, window_minutes: windowMinutes }, usedPercent);
    const budgetUsed = createGauge("budget_used_percent", "Of each dollar budget", "period");
    for (const { period, usedPercent } of await listSpendBudgets(getContext())) budgetUsed.set({ period }, usedPercent);

    const setting = createGauge("setting", "The tuned settings in force", "name");
    for (const name of TUNED_SETTINGS) setting.set({ name }, settings.current[name]);

    if (store.metadata.get("synthetic"))
      createGauge("synthetic", "This is the demo, and all its data is generated").set(1);
    createGauge("importing", "1 while the totals are incomplete").set(Number(tailer.importing));
    createGauge("transcripts", "Files being tailed").set(store.cursors.count());
    createGauge("unreadable_transcripts", "Files that cannot be read").set(store.cursors.listUnreadable().length);
    const damaged = createGauge("damaged_lines", "Lines that were skipped");
    for (const { lines } of store.cursors.listDamagedFiles()) damaged.inc(lines);
    createGauge("resident_memory_bytes", "The daemon's memory, mapped files included").set(process.memoryUsage.rss());
    return registry.metrics();
  }
}
