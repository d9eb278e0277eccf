import { defineConfig } from "vitest/config";

export default defineConfig(({ mode }) => ({
  test: {
    include: [
      {
        simulation: "test/**/*.simulation.ts",
        browser: "test/browser/*.test.ts",
        agents: "test/agents/*.test.ts",
        team: "test/team/*.test.ts",
      }[mode] ?? "test/**/*.test.ts",
    ],
    exclude: mode === "test" ? ["test/browser/**", "test/agents/**", "test/team/**"] : [],
    setupFiles: ["test/support/setup.ts"],
    maxWorkers: 2,
    testTimeout: 60_000,
  },
}));
