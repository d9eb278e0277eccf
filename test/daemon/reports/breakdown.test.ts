import { expect, test } from "vitest";
import { createTestApplication } from "../../support/application.ts";
import { addRead, getReport, runInspections } from "../../support/reports.ts";

test("breakdown takes reported thinking as it is, and splits the rest by characters", async () => {
  const app = createTestApplication();
  const buildText = (size) => ({ type: "text", text: "x".repeat(size) });
  const thinking = { type: "thinking", thinking: "x".repeat(600) };
  const call = { type: "tool_use", id: "toolu_1", name: "Bash", input: { command: "x".repeat(96) } };
  app
    .claude()
    .turn({ output: 1000, content: [thinking, buildText(300), call] })
    .turn({
      output: 500,
      content: [thinking, buildText(10)],
      usage: { output_tokens_details: { thinking_tokens: 450 } },
    });
  app.codex({ model: "gpt-test" }).begin().shell("ls", "Process exited with code 1").record({ input: 0, output: 40 });

  const { measured, modelled } = await getReport(app, "breakdown", { top: 2 });
  expect(modelled).toMatchObject({
    thinking: { tokens: 600 + 450, cost: 5250 },
    replies: { tokens: 300 + 50 },
    toolCalls: { tokens: 100 + 40 },
    unknown: { tokens: 0 },
  });
  expect(measured).toMatchObject({ reportedThinking: 450, largest: [{ cost: 5000 }, { cost: 2500 }] });
  expect(measured.tools).toContainEqual({ tool: "exec_command", calls: 1, failed: 1, resultBytes: 26 });
});

test("unlogged thinking is the output that the logged text does not account for", async () => {
  const app = createTestApplication();
  const session = runInspections(app.claude(), [addRead("a", 8000), addRead("b", 8000), addRead("c", 8000)]).prompt();
  session.reply({ id: "m", output: 1000, content: [{ type: "thinking", thinking: "", signature: "s" }] });
  session.reply({ id: "m", output: 1000, content: [{ type: "text", text: "x".repeat(500) }] });
  expect((await getReport(app, "breakdown")).modelled.thinking.tokens).toBe(1000 - 500 / 2.5);
});
