import { ReckonError } from "../../proto/error.ts";
import type { LabelRule, LabelRules } from "../../proto/label-rule.ts";
import { toIsoString } from "../base/clock.ts";
import { pickUsageFields } from "../pricing/cost.ts";
import type { ReadContext } from "../store/context.ts";
import { Selection } from "./fold/selection.ts";
import { buildUsageReport } from "./usage.ts";

export function listLabelRules({ store }: ReadContext): LabelRules {
  const toOptionalIsoString = (at: number | undefined) => (at === undefined ? undefined : toIsoString(at));
  return {
    rules: store.attribution.listLabelRules().map(({ number: _number, since, until, ...rule }) => ({
      ...rule,
      since: toOptionalIsoString(since),
      until: toOptionalIsoString(until),
    })),
  };
}

/** Returns the rules, with all the usage that now has the label. */
export function addLabelRule(context: ReadContext, { label, ...filter }: LabelRule): LabelRules {
  if (Object.values(filter).every((value) => value === undefined))
    throw new ReckonError("invalid", "say which work to label: a session, a branch, a project or a time");
  const selection = new Selection(context, filter);
  const { since, until } = selection.window;
  // A time with no end would go on labelling new work.
  const end = until === Infinity && filter.since !== undefined ? context.now : until;
  const rule = {
    label,
    session: selection.filter.session,
    branch: filter.branch,
    project: selection.projectPaths?.[0],
    since: Number.isFinite(since) ? since : undefined,
    until: Number.isFinite(end) ? end : undefined,
  };
  context.store.transaction(({ attribution }) => attribution.addLabelRule(rule));
  return { ...listLabelRules(context), usage: pickUsageFields(buildUsageReport(context, { label })) };
}

export function removeLabelRules(context: ReadContext, label: string): LabelRules {
  context.store.transaction(({ attribution }) => {
    const rules = attribution.listLabelRules().filter((rule) => rule.label === label);
    if (rules.length === 0) throw new ReckonError("not_found", 'label: no rule gives it; "reckon label" lists them');
    for (const { number } of rules) attribution.removeLabelRule(number);
  });
  return listLabelRules(context);
}
