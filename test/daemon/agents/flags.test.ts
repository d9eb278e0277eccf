import { expect, test } from "vitest";
import { getAgentAdapter } from "../../../daemon/agents/registry.ts";

test.each([[["-c", 'model="mini"']], [["--config=model=mini"]], [["-mmini"]]])(
  "Codex's flags %o name the model",
  (flags) => {
    expect(getAgentAdapter("codex").launcher.parseFlags(flags).model).toBe("mini");
  },
);

test("a system prompt in the flags gives a profile that does not quote it", () => {
  const { parseFlags } = getAgentAdapter("claude").launcher;
  expect(parseFlags(["--system-prompt", "You only review"]).profile).toMatch(/^flags-[\da-f]{8}$/);
  expect(parseFlags(["--verbose"]).profile).toBeUndefined();
});
