import { ReckonError } from "../../proto/error.ts";
import type { MarkRequest, RegimeChange } from "../../proto/regime.ts";
import { parseTime } from "../../proto/time.ts";
import { resolveProjectPath } from "../base/paths.ts";
import type { RegimeChangeRecord } from "../model/regime.ts";
import type { ReadContext } from "../store/context.ts";
import { toRegimeChange } from "./changes.ts";

/** Records a change that reckon cannot detect. */
export function addMark({ store, now }: ReadContext, { text, agent, project, at }: MarkRequest): RegimeChange {
  const regimeChange: RegimeChangeRecord = {
    at: at === undefined ? now : parseTime("at", at, now),
    kind: "mark",
    agent: agent ?? null,
    project: project === undefined ? null : resolveProjectPath(project, "project"),
    what: text,
  };
  if (regimeChange.at > now) throw new ReckonError("invalid", "at: must not be in the future");
  store.transaction(({ regimes }) => regimes.add(regimeChange));
  return toRegimeChange(regimeChange);
}

/** Removes the latest mark with this text. */
export function removeMark({ store }: ReadContext, text: string): RegimeChange {
  const found = store.regimes
    .list()
    .findLast(({ regimeChange }) => regimeChange.kind === "mark" && regimeChange.what === text);
  if (!found) throw new ReckonError("not_found", 'text: no mark says this; "reckon report regimes" lists them');
  store.transaction(({ regimes }) => regimes.remove(found.number));
  return toRegimeChange(found.regimeChange);
}
