import { expect, test } from "vitest";
import { detectValueSwitches } from "../../../daemon/regimes/switches.ts";

test.each([
  ["one value throughout", "a0-1 a2-3 a200-201", ""],
  ["an upgrade", "a0-1 b2-3 b4-5", "b2"],
  ["an old session that outlives the upgrade", "a0-9 b2-3 b5-6 b10-11", "b10"],
  ["an overlap at the upgrade", "a0-9 b2-12 a10-11 b13-14", "b2"],
  ["a helper beside the main model, now and then", "a0-8 b2-3 a60-68 a120-128 b122-123 a140-141", ""],
  ["a try, and a return for good", "a0-1 b2-3 a4-5 a6-7", "b2 a4"],
  ["two values side by side, over a weekend too", "a0-1 b2-3 a4-5 b6-7 a8-9 b70-71 a72-73", "b2"],
  ["one of the two is given up", "a0-1 b2-3 a4-5 b6-7 a50-51 a100-101", "b2 a100"],
  ["a return after a long time", "a0-1 b2-3 b100-101 a102-103 b104-105 a106-107", "b2 a102"],
])("detects the switches in periods of %s (in hours)", (_, uses, expected) => {
  const parsed = uses.split(" ").map((use) => {
    const [from, to] = use
      .slice(1)
      .split("-")
      .map((hours) => hours * 3_600_000);
    return { value: use[0], from, to };
  });
  for (const order of [parsed, parsed.toReversed()])
    expect(
      detectValueSwitches(order)
        .map(({ at, to }) => to + at / 3_600_000)
        .join(" "),
    ).toBe(expected);
});
