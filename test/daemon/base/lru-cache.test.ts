import { expect, test } from "vitest";
import { LruCache } from "../../../daemon/base/lru-cache.ts";

test("evicts the entry that was least recently set or computed", () => {
  const cache = new LruCache(2).set("a", 1).set("b", 2);
  expect(cache.getOrInsertComputed("a", () => 9)).toBe(1);
  expect(cache.getOrInsertComputed("c", () => 3)).toBe(3);
  expect([...cache.keys()]).toEqual(["a", "c"]);
});
