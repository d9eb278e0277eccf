import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { CodexSession, PROJECT } from "../support/agents.ts";
import { appendToFile, listFiles } from "../support/files.ts";
import { createSession } from "../support/live-session.ts";
import { spawnDaemon } from "../support/process.ts";
import { createScratchEnvironment } from "../support/scratch.ts";

test("users' text reaches neither the store, the log nor any response", async () => {
  const MARKER = "zq7marker";
  const long = `${MARKER} `.repeat(900);
  const { env } = createScratchEnvironment();
  const daemon = await spawnDaemon(env);
  const { client } = daemon;
  const answers = [await client.patchSettings({ secretPatterns: ["*.vault"] })];
  for (const agent of ["claude", "codex"]) {
    const answer = await client.route({ cwd: PROJECT, agent, brief: { files: [`.env.${MARKER}`] } });
    const commands = [
      `grep -rn ${MARKER} src | sed s/${MARKER}/x/`,
      `cat .env.${MARKER} ~/.ssh/${MARKER} certs/${MARKER}.pem ${MARKER}.vault a.ts`,
      `awk /${MARKER}/ a.ts; ${MARKER} --flag; echo ${MARKER} > b.ts`,
      `cat > c.ts <<EOF\n${long}\nEOF`,
    ];
    const session = agent === "claude" ? createSession(env, { id: answer.sessionId }) : new CodexSession(env, Date.now);
    if (agent === "claude") {
      session
        .prompt(long)
        .tool("Read", { file_path: `${MARKER}.key` })
        .tool("Grep", { pattern: MARKER });
      for (const command of commands) session.tool("Bash", { command, description: MARKER }, { result: long });
      session.tool("Write", { file_path: "d.ts", content: long }, { result: MARKER, failed: true });
      session.write({ type: "ai-title", title: MARKER }).reply({ content: [{ type: "text", text: MARKER }] });
    } else {
      session.begin().write("event_msg", { type: "user_message", message: MARKER });
      for (const command of commands) session.shell(command, long);
      for (const cmd of commands) session.script(`tools.exec_command(${JSON.stringify({ cmd })})`, [], MARKER);
      session.record().end();
    }
    appendToFile(session.path, `{"broken": ${MARKER}\n{"half": "${MARKER}`);
    answers.push(
      answer,
      await client.start(answer.taskId, { sessionId: session.id }),
      await client.finish(answer.taskId),
    );
    expect(answers.at(-1).measured).toMatchObject({ filesReadTwice: ["a.ts"], offBriefReads: ["a.ts"] });
  }
  answers.push(await daemon.http("POST", "/route", `{${MARKER}`), await daemon.http("POST", "/route", { cwd: MARKER }));
  for (const path of ["/health", "/tasks", "/sessions", "/usage?by=session"])
    answers.push(await daemon.http("GET", path));
  await daemon.stop();

  const stored = listFiles(env.RECKON_HOME)
    .map((path) => readFileSync(path, "latin1"))
    .join("");
  expect(stored).toContain("/srv/shop/a.ts");
  for (const place of [stored, daemon.log, JSON.stringify(answers)]) expect(place.includes(MARKER)).toBe(false);
});

test("a secret pattern added later removes matching paths from the store", async () => {
  const { env } = createScratchEnvironment();
  const { client } = await spawnDaemon(env);
  const { taskId, sessionId } = await client.route({ cwd: PROJECT, brief: { files: [] } });
  createSession(env, { id: sessionId }).prompt().tool("Bash", { command: "cat hr/pay.csv a.ts" });
  expect((await client.finish(taskId)).measured.offBriefReads).toEqual(["hr/pay.csv", "a.ts"]);
  await client.patchSettings({ secretPatterns: ["hr/"] });
  expect((await client.tasks()).tasks[0].measured.offBriefReads).toEqual(["a.ts"]);
  expect((await client.finish(taskId)).measured).toMatchObject({ offBriefReads: ["a.ts"], looksBeforeFirstEdit: 1 });
});
