import { type Static, type TLiteral, type TProperties, type TSchema, type TUnion, Type } from "@sinclair/typebox";
import { AGENTS } from "./constants.ts";

/** An object that refuses unknown fields, so that a typo never passes silently. */
export const StrictObject = <T extends TProperties>(fields: T, description?: string) =>
  Type.Object(fields, { additionalProperties: false, description });

export const Nullable = <T extends TSchema>(schema: T, description?: string) =>
  Type.Union([schema, Type.Null()], { description });

export const OneOf = <const T extends string>(values: readonly T[], description?: string): TUnion<TLiteral<T>[]> =>
  Type.Union(
    values.map((value) => Type.Literal(value)),
    { description },
  ) as TUnion<TLiteral<T>[]>;

export const Count = (description?: string) => Type.Integer({ minimum: 0, description });

export const Name = (description: string) => Type.String({ minLength: 1, maxLength: 200, description });

export const Path = (description: string) => Type.String({ minLength: 1, maxLength: 4096, description });

/** A time as a user types it; see `parseTime`. */
export const TimeInput = (description: string) => Type.String({ minLength: 1, maxLength: 64, description });

export const IsoTime = Type.String({ description: "ISO 8601, UTC" });

export const Limit = Type.Integer({ minimum: 1, maximum: 1000, description: "Rows to return; 50 by default" });

export const SessionId = Type.String({
  pattern: "^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$",
  expects: "a session id: up to 128 letters, digits, dots, dashes and underscores",
});

export const Agent = OneOf(AGENTS);
export type Agent = Static<typeof Agent>;
