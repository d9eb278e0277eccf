import { readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { createTestApplication } from "../../../support/application.ts";

const CANARY = "zqCANARY7";
const readDataFile = (app) => readFileSync(join(app.env.RECKON_HOME, "store/data.mdb"), "latin1");

const text = fc.constantFrom(
  CANARY,
  `limit > ${CANARY}`,
  `cat ${CANARY}`,
  `a; tee ${CANARY}.txt`,
  `x/${CANARY}`,
  `${CANARY} | head`,
);
const url = fc.constantFrom(
  `https://user:${CANARY}@host/a.txt`,
  `https://host/a.png?signature=${CANARY}`,
  `s3://bucket/${CANARY}`,
  `user:${CANARY}@host:dir/a`,
  `data:text/plain;base64,${CANARY}`,
  `//user:${CANARY}@host/a`,
);
/** In each template, `%` is an argument that the program does not open as a file. */
const textTemplate = fc.constantFrom(
  ...[
    "bash deploy.sh -c %",
    "sh -e run.sh -lc %",
    "bash -s -- %",
    "bash deploy.sh <<< %",
    "./cat %",
    "scripts/tee %",
    "./sh -c %",
  ],
  ...[
    "awk 'BEGIN { print ARGV[1] }' %",
    "awk 'BEGIN { print 1 }' %",
    "awk -f p.awk %",
    "awk -v x=% 1 a.ts",
    "awk % a.ts",
    "awk 1 k=% a.ts",
  ],
  ...[
    "sed -n % a.ts",
    "sed -i % a.ts",
    "sed -i '' % a.ts",
    "sed $FLAGS % a.ts",
    "sed -e 1p -e % a.ts",
    "cut -d % a.ts",
    "cut $OPTION % a.ts",
  ],
  ...[
    "jq -n . %",
    "jq --arg k % . a.json",
    "jq % a.json",
    "perl -i -e 1 %",
    "perl run.pl -pi -e 1 %",
    "perl -pi -e % a.ts",
  ],
  ...[
    "grep % a.ts",
    "echo %",
    "git commit -m %",
    "curl -d % host",
    "python -c %",
    "less -p % a.ts",
    "exec -a cat server %",
    "test a = %",
  ],
);
const urlTemplate = fc.constantFrom(
  "cat %",
  "head -n 1 %",
  "cp a.ts %",
  "tee %",
  "sed 1p %",
  "cat < %",
  "echo > %",
  "cd % && cat a.ts",
);
const fillTemplate = ([template, value]) => template.replace("%", () => `'${value}'`);
const simpleCommand = fc.oneof(fc.tuple(textTemplate, text), fc.tuple(urlTemplate, url)).map(fillTemplate);
const command = fc
  .tuple(
    simpleCommand,
    fc.constantFrom(
      "%",
      "cat real.ts && %",
      "true | %",
      "(%)",
      "env A=1 %",
      "if true; then %; fi",
      "bash <<'END'\n%\nEND",
    ),
  )
  .map(([inner, wrapper]) => wrapper.replace("%", () => inner));

const toolCall = fc.oneof(
  { weight: 6, arbitrary: command.map((script) => ["Bash", { command: script, description: CANARY }, false]) },
  fc
    .tuple(fc.constantFrom("Read", "Write", "Grep"), url)
    .map(([name, path]) => [name, { file_path: path, path, pattern: CANARY }, false]),
  fc.tuple(fc.constantFrom("Read", "Edit"), text).map(([name, path]) => [name, { file_path: path }, true]),
  text.map((operand) => ["Bash", { command: `cat '${operand}'` }, true]),
);

test("no text outside a real file path reaches the store", async () => {
  await fc.assert(
    fc.asyncProperty(fc.array(toolCall, { minLength: 40, maxLength: 80 }), async (calls) => {
      const app = createTestApplication();
      const [claude, codex] = [app.claude().prompt(CANARY), app.codex().begin()];
      claude.tool("Bash", { command: "cat real.ts" });
      for (const [name, input, failed] of calls) {
        claude.tool(name, input, { failed, result: CANARY });
        if (name === "Bash") codex.shell(input.command, `Process exited with code ${Number(failed)}`);
      }
      await app.sweep();
      expect(
        app
          .rows("calls")
          .flatMap(({ reads, searches, writes }) => [...reads, ...searches, ...writes])
          .filter((path) => path.includes(CANARY)),
      ).toEqual([]);
      expect([CANARY, "real.ts"].map((word) => readDataFile(app).includes(word))).toEqual([false, true]);
    }),
    { numRuns: 25, endOnFailure: true },
  );
});

test("a long transcript is never committed between a failed call and its result", async () => {
  const app = createTestApplication();
  const session = app.claude().prompt();
  for (let index = 0; index < 300; index++)
    session.tool("Bash", { command: `cat ${CANARY}` }, { failed: true, result: "x".repeat(3000) });
  await app.sweep();
  expect(app.store.cursors.get(session.path).revision).toBeGreaterThan(10);
  expect(readDataFile(app).includes(CANARY)).toBe(false);
});

test.each([
  ["Payroll (2026)/", "Payroll (2026)/a.csv"],
  ["[private] *", "[private] notes.md"],
  ["résumé*".normalize("NFC"), "résumé.pdf".normalize("NFD")],
  ["résumé*".normalize("NFD"), "résumé.pdf".normalize("NFC")],
])("the secret pattern %s covers %s", async (pattern, path) => {
  const app = createTestApplication();
  await app.api.patchSettings({ secretPatterns: [pattern] });
  app.claude().prompt().tool("Read", { file_path: path }).tool("Read", { file_path: "a.ts" });
  await app.sweep();
  expect(app.rows("calls").flatMap(({ reads }) => reads)).toEqual(["/srv/shop/a.ts"]);
});

test("a settings file that is not UTF-8 is refused by name", async () => {
  const app = createTestApplication();
  writeFileSync(join(app.env.RECKON_HOME, "settings.json"), '{"secretPatterns": ["résumé*"]}', "latin1");
  expect((await app.api.health()).settingsErrors).toEqual(["settings.json: not UTF-8; save it in that encoding"]);
});

test.each(["data.mdb", "lock.mdb", "size"])("%s is readable by its owner only", (name) => {
  expect(statSync(join(createTestApplication().env.RECKON_HOME, "store", name)).mode & 0o777).toBe(0o600);
});
