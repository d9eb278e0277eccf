import * as fc from "fast-check";
import { expect, test } from "vitest";
import { parseTimestamp } from "../../../daemon/base/json.ts";

test("parseTimestamp agrees with Date.parse, also on a timestamp with one wrong character", () => {
  const date = fc.date({ min: new Date("1960-01-01"), max: new Date("2100-01-01"), noInvalidDate: true });
  fc.assert(
    fc.property(date, fc.nat(40), fc.constantFrom(..."0123456789 +:"), (at, index, character) => {
      const text = at.toISOString().replace(/./g, (original, offset) => (offset === index ? character : original));
      expect(parseTimestamp(text)).toBe(Date.parse(text) > 0 ? Date.parse(text) : null);
    }),
    { numRuns: 5000 },
  );
});
