import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync, renameSync, rmSync, statSync, symlinkSync, truncateSync, writeFileSync } from "node:fs";
import { connect } from "node:net";
import { dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import { PROJECT, writeBacklog } from "../support/agents.ts";
import { appendToFile } from "../support/files.ts";
import { createSession } from "../support/live-session.ts";
import { runCli, runCliJson, spawnDaemon, waitUntil, withPreloadScript } from "../support/process.ts";
import { createScratchEnvironment } from "../support/scratch.ts";

describe("files", () => {
  test.runIf(process.platform === "linux")("a full disk is a clear error, and then recovers", async () => {
    const { env } = createScratchEnvironment();
    // A limit on file size stands in for the disk, which sends no signal.
    const { client, child } = await spawnDaemon(withPreloadScript(env, 'process.on("SIGXFSZ", () => {})'));
    const setFileSizeLimit = (bytes) => execFileSync("prlimit", [`--pid=${child.pid}`, `--fsize=${bytes}:`]);
    const { taskId, sessionId } = await client.route({ cwd: PROJECT });
    setFileSizeLimit(8192);
    const { requests } = writeBacklog(env, 2);
    createSession(env, { id: sessionId }).turn();
    const full = { code: "storage", status: 507, message: expect.stringContaining("free some space") };
    await expect(client.finish(taskId)).rejects.toMatchObject(full);
    await expect(client.route({ cwd: PROJECT })).rejects.toMatchObject(full);
    expect((await client.tasks()).tasks).toMatchObject([{ id: taskId, state: "routed" }]);

    setFileSizeLimit("unlimited");
    expect((await client.finish(taskId)).measured.requests).toBe(1);
    await waitUntil(async () => (await client.usage()).requests === requests + 1);
    expect((await client.tasks()).tasks).toHaveLength(1);
  });

  test("an unreadable file is reported, a symlink loop terminates, and the rest is counted", async () => {
    const { env } = createScratchEnvironment();
    const directory = dirname(createSession(env).turn().path);
    const path = join(directory, "self.jsonl");
    symlinkSync(path, path);
    symlinkSync(dirname(directory), join(directory, "up"));
    const { client } = await spawnDaemon(env);
    expect((await client.health()).unreadable).toEqual([{ path, why: "ELOOP" }]);
    expect((await client.usage()).requests).toBe(1);
  });

  test("a line over 64 MB is one damaged line, and a body over 1 MB is refused", async () => {
    const { env } = createScratchEnvironment();
    const session = createSession(env).turn();
    appendToFile(session.path, Buffer.alloc(65 << 20, "x"));
    appendToFile(session.path, "\n");
    session.turn();
    const { client, socket } = await spawnDaemon(env);
    expect([(await client.usage()).requests, (await client.health()).damagedLines]).toEqual([2, 1]);

    const caller = connect(socket);
    caller.write("POST /route HTTP/1.1\r\nHost: a\r\nContent-Length: 2000000\r\n\r\n");
    expect(String((await once(caller, "data"))[0])).toMatch(/^HTTP\/1.1 413.*too_large/s);
    caller.destroy();
    await expect(client.route({ cwd: PROJECT, label: "x".repeat(201) })).rejects.toThrow(/^label: .*200/);
  });

  test("a daemon whose store is moved acknowledges no further write", async () => {
    const { env } = createScratchEnvironment();
    const { client } = await spawnDaemon(env);
    renameSync(join(env.RECKON_HOME, "store"), join(env.RECKON_HOME, "aside"));
    await expect(client.route({ cwd: PROJECT })).rejects.toThrow("restart the daemon");
  });

  test("a store that is truncated after a crash is refused", async () => {
    const { env } = createScratchEnvironment();
    writeBacklog(env, 20);
    const daemon = await spawnDaemon(env);
    const [data, size] = ["data.mdb", "size"].map((name) => join(env.RECKON_HOME, "store", name));
    await waitUntil(() => Number(readFileSync(size)) === statSync(data).size);
    await daemon.stop("SIGKILL");
    truncateSync(data, statSync(data).size / 2);
    expect(await runCli(env, "usage")).toMatchObject({ status: 1, stderr: expect.stringContaining("has shrunk") });
  });

  test.each([
    ["emptied", (path) => truncateSync(path, 0)],
    ["cut short", (path) => truncateSync(path, 20_000)],
    ["overwritten", (path) => writeFileSync(path, Buffer.alloc(statSync(path).size, "x"))],
    ["zeroed", (path) => writeFileSync(path, readFileSync(path).fill(0, 8192))],
  ])("a store that was %s is not modified, and a backup restores it", async (_, damage) => {
    const { env } = createScratchEnvironment();
    const { taskId } = await runCliJson(env, "route");
    const { folder } = await runCliJson(env, "backup");
    const store = join(env.RECKON_HOME, "store");
    const path = join(store, "data.mdb");
    damage(path);
    const before = readFileSync(path);
    const told = expect.stringMatching(/is damaged: .* backup/);
    for (const command of [["tasks"], ["backup"], ["export", "tasks"], ["serve", "--port", "0"]])
      expect(await runCli(env, ...command)).toMatchObject({ status: 1, stderr: told });
    expect(await runCli(env, "doctor")).toMatchObject({ status: 1, stdout: told });
    expect(readFileSync(path).equals(before)).toBe(true);

    rmSync(store, { recursive: true });
    renameSync(join(folder, "store"), store);
    expect((await runCliJson(env, "task", taskId)).id).toBe(taskId);
  });
});
