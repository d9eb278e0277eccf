import { expect, test } from "vitest";
import { parseTeamUrl } from "../../../daemon/team/connection.ts";
import { runCli, runCliJson } from "../../support/process.ts";
import { createScratchEnvironment } from "../../support/scratch.ts";

test.each([
  ["postgres://u:p@db.example.test/team", "verify-full"],
  ["postgres://u:p@db.example.test/team?sslmode=prefer", "verify-full"],
  ["postgres://u:p@localhost/team?host=db.example.test", "verify-full"],
  ["postgres://u:p@127.0.0.1.example.test/team", "verify-full"],
  ["postgres://u:p@db.example.test/team?sslmode=disable", "disable"],
  ["postgres://u:p@127.0.0.1/team", "disable"],
  ["postgres:///team?host=/run/postgresql", "disable"],
])("%s has the sslmode %s", (url, expected) => {
  expect(parseTeamUrl(url).searchParams.get("sslmode")).toBe(expected);
});

test("with no URL, no team is configured and a sync is refused", async () => {
  const { env } = createScratchEnvironment();
  expect(await runCliJson(env, "team", "status")).toMatchObject({ configured: false });
  expect(await runCli(env, "team", "sync")).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("RECKON_TEAM_URL"),
  });
});

test.each(["p@ss?x", "p#ss", "1/ss"])("the unescaped password %s is refused, and not taken for a host", (password) => {
  expect(() => parseTeamUrl(`postgres://reckon:${password}@127.0.0.1/team`)).toThrow("percent-encoded");
});
