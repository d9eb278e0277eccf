import type { Static } from "@sinclair/typebox";
import { Type } from "@sinclair/typebox";
import { Name, StrictObject } from "./fields.ts";
import { Filter, Usage } from "./usage.ts";

export const LabelRule = StrictObject({
  label: Name("The label to assign"),
  ...Type.Pick(Filter, ["session", "branch", "project", "since", "until"]).properties,
});
export type LabelRule = Static<typeof LabelRule>;

export const LabelRules = StrictObject({
  rules: Type.Array(LabelRule, { description: "Newest first; the first that matches a request applies" }),
  usage: Type.Optional(Usage),
});
export type LabelRules = Static<typeof LabelRules>;
