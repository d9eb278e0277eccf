import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, chownSync, globSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import pg from "pg";

export const PASSWORD = "zq/CANARY";
const NOBODY = 65_534;

/** A server of its own on a free loopback port, with a self-signed certificate. PostgreSQL refuses to run as root. */
export async function startPostgres() {
  const [initdb] = globSync(
    [...process.env.PATH.split(":"), "/usr/lib/postgresql/*/bin"].map((path) => `${path}/initdb`),
  );
  if (!initdb) throw new Error("PostgreSQL's initdb is not on the PATH");
  const directory = mkdtempSync(join(tmpdir(), "reckon-postgres-"));
  const owner = process.getuid() === 0 ? { uid: NOBODY, gid: NOBODY } : {};
  if (owner.uid) chownSync(directory, NOBODY, NOBODY);
  const options = { ...owner, cwd: directory, stdio: "ignore" };
  writeFileSync(join(directory, "password"), PASSWORD);
  execFileSync(
    initdb,
    ["-D", "data", "-U", "team", "-A", "scram-sha-256", "-E", "UTF8", "--pwfile=password", "--no-sync"],
    options,
  );
  const certificate = [
    "-x509",
    "-nodes",
    "-subj",
    "/CN=localhost",
    "-keyout",
    "data/server.key",
    "-out",
    "data/server.crt",
  ];
  execFileSync("openssl", ["req", ...certificate], options);
  chmodSync(join(directory, "data/server.key"), 0o600);
  const probe = createServer();
  await once(probe.listen(0, "127.0.0.1"), "listening");
  const { port } = probe.address();
  probe.close();

  const getUrl = (database) => `postgres://team:${encodeURIComponent(PASSWORD)}@127.0.0.1:${port}/${database}`;
  async function query(url, text) {
    const client = new pg.Client(url);
    await client.connect();
    return (await client.query(text).finally(() => client.end())).rows;
  }
  let [server, databaseCount] = [null, 0];
  const postgres = {
    query,
    certificatePath: join(directory, "data/server.crt"),
    async start() {
      server = spawn(
        join(dirname(initdb), "postgres"),
        ["-D", "data", "-p", `${port}`, "-k", directory, "-h", "127.0.0.1", "-l"],
        options,
      );
      while (!(await query(getUrl("postgres"), "SELECT 1").catch(() => null))) {
        if (server.exitCode !== null) throw new Error(`postgres exited with ${server.exitCode}`);
        await sleep(50);
      }
    },
    /** An immediate shutdown, from which the next start recovers as from a crash. */
    async kill() {
      server.kill("SIGQUIT");
      await once(server, "exit");
    },
    async createDatabase() {
      const name = `team_${++databaseCount}`;
      await query(getUrl("postgres"), `CREATE DATABASE ${name}`);
      return getUrl(name);
    },
    async remove() {
      await postgres.kill();
      rmSync(directory, { recursive: true, force: true });
    },
  };
  await postgres.start();
  return postgres;
}
