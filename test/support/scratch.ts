import { mkdtempSync, readdirSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { onTestFinished } from "vitest";

export const FIXTURES_DIRECTORY = fileURLToPath(new URL("../fixtures", import.meta.url));

export const fixtureNames = readdirSync(FIXTURES_DIRECTORY).filter((name) => name !== "README.md");

/** A folder of its own for one test, and the environment that points reckon at it. */
export function createScratchEnvironment(more = {}) {
  const dir = realpathSync(mkdtempSync(join(tmpdir(), "reckon-")));
  onTestFinished(() => rmSync(dir, { recursive: true, force: true }));
  const env = {
    PATH: process.env.PATH,
    HOME: dir,
    TZ: "UTC",
    RECKON_HOME: join(dir, "home"),
    CLAUDE_CONFIG_DIR: join(dir, "claude"),
    CODEX_HOME: join(dir, "codex"),
    RECKON_OFFLINE: "1",
    RECKON_CLAUDE_MANAGED_DIR: join(dir, "managed"),
    ...more,
  };
  return { dir, env };
}

export const HOMES_DIRECTORY = join(FIXTURES_DIRECTORY, "../homes");
export const homeNames = readdirSync(HOMES_DIRECTORY).filter((name) => name !== "README.md");
