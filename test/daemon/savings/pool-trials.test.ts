import { expect, test } from "vitest";
import { poolTrials } from "../../../daemon/savings/pool-trials.ts";

const createSamples = (count, cost) =>
  Array.from({ length: count }, (_, at) => ({
    at,
    cost: cost * (1 + at / 50),
    usd: 1,
    requests: 10,
    prompts: 2,
    failedTasks: 0,
  }));
const createRow = (machineId, control, treated) => ({
  machineId,
  agent: "claude",
  setting: "compactAt",
  after: 150_000,
  randomised: true,
  control,
  treated,
});

test("four members with five sessions in each arm reach a decision that none could alone", () => {
  const rows = ["a", "b", "c", "d"].map((id) => createRow(id, createSamples(5, 1000), createSamples(5, 800)));
  expect(poolTrials(rows.slice(0, 1)).trials).toMatchObject([{ savedUsd: null }]);
  expect(poolTrials(rows).trials).toMatchObject([{ machines: 4, savedUsd: 5, difference: { share: 0.2 } }]);
});

test("a member whose work is cheaper cannot make a saving by filling one arm", () => {
  const rows = [
    createRow("a", createSamples(30, 1000), createSamples(10, 1000)),
    createRow("b", createSamples(10, 200), createSamples(30, 200)),
  ];
  expect(poolTrials(rows).trials).toMatchObject([{ savedUsd: null, difference: { share: 0 } }]);
});
