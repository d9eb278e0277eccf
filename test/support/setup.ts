import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import * as fc from "fast-check";
import { afterAll } from "vitest";

// No test may see the developer's own transcripts or store, even by a default.
const home = mkdtempSync(join(tmpdir(), "reckon-"));
Object.assign(process.env, {
  HOME: home,
  RECKON_HOME: join(home, "reckon"),
  CLAUDE_CONFIG_DIR: join(home, "claude"),
  CODEX_HOME: join(home, "codex"),
  RECKON_OFFLINE: "1",
  TZ: "UTC",
});
afterAll(() => rmSync(home, { recursive: true, force: true }));

fc.configureGlobal({ seed: 7465 });
