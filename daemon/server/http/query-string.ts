import type { TSchema } from "@sinclair/typebox";
import { asObject } from "../../base/json.ts";

const LITERALS: Record<string, RegExp> = {
  integer: /^-?\d*\.?\d+$/,
  number: /^-?\d*\.?\d+$/,
  boolean: /^(true|false)$/,
};

/** Converts the query parameters that `schema` declares as numbers or booleans. */
export function coerceQueryParameters(schema: TSchema, query: unknown): unknown {
  const entries = Object.entries(asObject(query)).map(([field, value]) => {
    const type = schema.properties[field]?.type;
    if (typeof value !== "string" || !LITERALS[type]?.test(value)) return [field, value];
    return [field, type === "boolean" ? value === "true" : Number(value)];
  });
  return Object.fromEntries(entries);
}
