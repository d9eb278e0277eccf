import { expect, test } from "vitest";
import { createSession, parseLines } from "../support/live-session.ts";
import { spawnDaemon } from "../support/process.ts";
import { createScratchEnvironment } from "../support/scratch.ts";

test("metrics give the store's totals, and no series for a user's lane, label, project or model", async () => {
  const { env } = createScratchEnvironment();
  createSession(env, { model: "claude-opus-5" }).turn({ input: 200_000, output: 0 });
  createSession(env, { model: "mine" }).turn({ input: 7 });
  const { client, raw } = await spawnDaemon(env);
  for (const lane of ["mine-1", "mine-2"]) await client.route({ cwd: "/srv/mine", lane, label: lane });
  const text = await (await raw.request({ method: "GET", path: "/metrics" })).body.text();
  expect(parseLines(text)).toEqual(
    expect.arrayContaining([
      'reckon_requests_total{agent="claude"} 2',
      'reckon_tokens_total{agent="claude",kind="input"} 200007',
      'reckon_list_price_dollars{agent="claude"} 1',
      'reckon_unpriced_requests{agent="claude"} 1',
      'reckon_open_tasks{state="routed"} 2',
      'reckon_route_duration_seconds_count{route="handoff",basis="forced"} 2',
    ]),
  );
  expect(text).not.toContain("mine");
});
