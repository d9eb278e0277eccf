import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { startPostgres } from "../team/postgres.ts";

// node test/bench/team.ts <directory with claude/ and codex/>

const CLI_PATH = fileURLToPath(new URL("../../dist/bin/reckon.cjs", import.meta.url));
const REQUEST_COUNT = 10_000_000;
const MACHINE_COUNT = 50;
const DAY_COUNT = 90;
const SESSION_REQUESTS = 200;

const postgres = await startPostgres();
const home = mkdtempSync(join(tmpdir(), "reckon-bench-"));
try {
  const url = await postgres.createDatabase();
  const env = {
    ...{ HOME: home, RECKON_HOME: home, RECKON_OFFLINE: "1", RECKON_TEAM_URL: url },
    ...{ CLAUDE_CONFIG_DIR: join(process.argv[2], "claude"), CODEX_HOME: join(process.argv[2], "codex") },
  };
  function timeCommand(...args) {
    const startedAt = performance.now();
    const { requests } = JSON.parse(execFileSync(process.execPath, [CLI_PATH, ...args, "--json"], { env }).toString());
    console.log(`${args.join(" ")}: ${requests ?? "no"} requests, ${Math.round(performance.now() - startedAt)} ms`);
  }
  // A list of sessions completes both stages of the import, which a sync would otherwise wait for.
  timeCommand("sessions");
  for (let round = 0; round < 2; round++) timeCommand("team", "sync");

  // Each session has a request every 20 seconds, and the sessions start evenly over the period.
  const sessionGapSeconds = (DAY_COUNT * 86_400 * SESSION_REQUESTS) / REQUEST_COUNT;
  await postgres.query(
    url,
    `INSERT INTO reckon.machine_rows SELECT md5(n::text)::uuid, 'host-' || n, 'user-' || n FROM generate_series(0, ${MACHINE_COUNT - 1}) n`,
  );
  for (let first = 0; first < REQUEST_COUNT; first += 1_000_000)
    await postgres.query(
      url,
      `INSERT INTO reckon.request_rows
       SELECT lpad(n::text, 14, '0'), s::text,
         now() - make_interval(secs => ${DAY_COUNT * 86_400} - s * ${sessionGapSeconds} - n % ${SESSION_REQUESTS} * 20),
         md5((s % ${MACHINE_COUNT})::text)::uuid, 'claude', md5(s::text), 'acme/' || s % 30, 'branch-' || s, NULL, NULL, NULL, NULL,
         'model-' || s % 3, 10, 100000, 2000, 0, 500, 15010, 0.075, false
       FROM generate_series(${first}, ${first + 999_999}) n, LATERAL (SELECT n / ${SESSION_REQUESTS} AS s) session`,
    );
  await postgres.query(url, "ANALYZE");
  for (let round = 0; round < 3; round++) timeCommand("team", "usage", "--since", "30d", "--by", "user");
  timeCommand("team", "usage", "--by", "user");
  timeCommand("team", "savings");
} finally {
  await postgres.remove();
  rmSync(home, { recursive: true, force: true });
}
