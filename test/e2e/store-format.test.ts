import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { MIGRATIONS } from "../../daemon/store/migrations/upgrade.ts";
import { openStore } from "../../daemon/store/store.ts";
import { runCli, runCliJson } from "../support/process.ts";
import { createScratchEnvironment } from "../support/scratch.ts";

describe("the store's format", () => {
  const setHeartbeat = (value) => (root) => root.openDB({ name: "facts" }).putSync("heartbeat", value);
  async function readMetadata(path, migrations) {
    const store = openStore(path, migrations);
    const facts = [store.metadata.get("format"), store.metadata.get("heartbeat")];
    await store.environment.close();
    return facts;
  }

  test("an older store is backed up and migrated atomically, and a newer one is refused unmodified", async () => {
    const { env } = createScratchEnvironment();
    await runCliJson(env, "route");
    const [store, backups] = ["store", "backups"].map((name) => join(env.RECKON_HOME, name));
    expect(() => openStore(store, [...MIGRATIONS, setHeartbeat(1), () => JSON.parse("{")])).toThrow(SyntaxError);
    expect(await readMetadata(store)).toEqual([3, undefined]);

    expect(await readMetadata(store, [...MIGRATIONS, setHeartbeat(1), setHeartbeat(2)])).toEqual([5, 2]);
    const copy = join(backups, readdirSync(backups).at(-1));
    expect((await runCliJson({ ...env, RECKON_HOME: copy }, "tasks")).tasks).toHaveLength(1);

    const before = readFileSync(join(store, "data.mdb"));
    expect(await runCli(env, "tasks")).toMatchObject({ status: 1, stderr: expect.stringContaining("format 5") });
    expect(readFileSync(join(store, "data.mdb")).equals(before)).toBe(true);
  });
});
