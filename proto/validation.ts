import type { Static, TSchema } from "@sinclair/typebox";
import { Errors, type ValueError, ValueErrorType } from "@sinclair/typebox/errors";
import { ReckonError } from "./error.ts";

const MAX_PROBLEMS = 10;

/** It interprets the schema, since compiling one takes longer than most commands spend on validation. */
export const matchesSchema = <T extends TSchema>(schema: T, value: unknown): value is Static<T> =>
  Errors(schema, value).First() === undefined;

/** One line for each wrong field. Values are never quoted: they may be a user's text. */
export function listValidationErrors(schema: TSchema, value: unknown, rootName = "the request"): string[] {
  const byField = new Map<string, string>();
  for (const error of Errors(schema, value)) {
    const field = error.path.slice(1, 200).replaceAll("/", ".").replaceAll("~1", "/") || rootName;
    if (!byField.has(field)) byField.set(field, `${field}: ${describeValidationError(error)}`);
    if (byField.size === MAX_PROBLEMS) break;
  }
  return [...byField.values()];
}

export function validateInput<T extends TSchema>(schema: T, value: unknown): Static<T> {
  if (matchesSchema(schema, value)) return value;
  throw new ReckonError("invalid", listValidationErrors(schema, value).join("; "));
}

function describeValidationError({ type, schema, message }: ValueError): string {
  if (type === ValueErrorType.ObjectRequiredProperty) return "is required";
  if (type === ValueErrorType.ObjectAdditionalProperties) {
    if (!schema.properties)
      return "expected a key of up to 64 letters, digits, dots, dashes and underscores, other than __proto__ and toJSON";
    const known = Object.keys(schema.properties);
    return known.length > 0 ? `unknown field (known: ${known.join(", ")})` : "unknown field (this call takes none)";
  }
  if (type === ValueErrorType.Union)
    return `expected one of ${schema.anyOf.map((option: TSchema) => option.const).join(", ")}`;
  if (type === ValueErrorType.Array) return 'expected a JSON array, such as ["a", "b"]';
  return schema.expects ? `expected ${schema.expects}` : message.toLowerCase();
}
