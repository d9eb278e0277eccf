import { dirname } from "node:path";
import { getPricedUsd } from "../../proto/format.ts";
import { isInsideDirectory } from "../../proto/home.ts";
import { toIsoString } from "../base/clock.ts";
import { resolveRealPath } from "../base/paths.ts";
import { sumBy } from "../base/statistics.ts";
import type {
  AgentChange,
  AgentChangePart,
  Arm,
  ArmAssignment,
  SessionSample,
  TrialResult,
} from "../model/agent-change.ts";
import type { Thread } from "../model/thread.ts";
import { buildUsageReport } from "../reports/usage.ts";
import { findSessionTrialArm } from "../sessions/arms.ts";
import { isInOtherSourceDirectory } from "../sessions/availability.ts";
import type { ReadContext } from "../store/context.ts";
import type { TrialDecision } from "./decide-trial.ts";
import { computeSavedUsd, computeTrialVerdict, LOOKS } from "./decide-trial.ts";
import { buildSessionSample } from "./session-sample.ts";

interface AssignedSample {
  sample: SessionSample;
  assignment: ArmAssignment | undefined;
}

/** A session with no arm ran under the edited setting, as a treated one did. */
const omitControlArm = (samples: AssignedSample[]): SessionSample[] =>
  samples.flatMap(({ sample, assignment }) => (assignment?.arm === "control" ? [] : sample));

/** The sessions of the agent directory that was edited, whoever asks: no other session saw the change. */
function listAffectedSessions(context: ReadContext, { agent, file }: AgentChange): Thread[] {
  const sessions = [...context.store.threads.listRecentSessions(agent)];
  const directories = [dirname(file), resolveRealPath(dirname(file))];
  const inDirectory = sessions.filter(({ paths }) =>
    paths.some((path) => directories.some((directory) => isInsideDirectory(directory, path))),
  );
  // An agent may be set to keep its transcripts apart from its settings.
  return inDirectory.length > 0 ? inDirectory : sessions.filter((thread) => !isInOtherSourceDirectory(context, thread));
}

/** The sessions of each arm, in order, while the setting was in force. */
export function collectTrialArmSamples(context: ReadContext, change: AgentChange, part: AgentChangePart) {
  const until = part.state === "trial" ? Infinity : part.stateAt;
  const sessions = listAffectedSessions(context, change).filter(
    ({ modelReference }) => !part.model || modelReference === part.model,
  );
  const later: AssignedSample[] = [];
  for (const { id, firstAt } of sessions
    .filter(({ firstAt }) => firstAt >= change.at && firstAt < until)
    .sort((a, b) => a.firstAt - b.firstAt)) {
    const sample = buildSessionSample(context, id, change, part, until);
    if (sample)
      later.push({
        sample: { ...sample, at: firstAt },
        assignment: part.setting === "compactAt" ? findSessionTrialArm(context, change, id) : undefined,
      });
  }
  const listArmSamples = (arm: Arm) =>
    later.flatMap(({ sample, assignment }) => (assignment?.arm === arm ? sample : []));
  const assignedCount = later.filter(({ assignment }) => assignment).length;
  const expectsArms =
    part.setting === "compactAt" && (change.expectsArms || context.store.agentChanges.countArms(change.number) > 0);
  // A few routed sessions among many that have no arm would take too long to decide anything.
  const randomised = later.length === 0 ? expectsArms : assignedCount >= Math.min(later.length / 2, LOOKS[0]);

  const control = randomised ? listArmSamples("control") : [];
  for (const { id } of randomised ? [] : sessions.filter(({ firstAt }) => firstAt < change.at)) {
    const sample = buildSessionSample(context, id, change, part, change.at);
    if (sample && control.push(sample) === LOOKS[1]) break;
  }
  const treated = randomised ? listArmSamples("treated") : omitControlArm(later);
  return { later, control, treated, randomised };
}

/** Measures a trial on the sessions so far. */
export function measureTrial(
  context: ReadContext,
  change: AgentChange,
  part: AgentChangePart,
): TrialResult & Pick<TrialDecision, "outcome"> {
  const { later, control, treated, randomised } = collectTrialArmSamples(context, change, part);
  const decision = computeTrialVerdict(control, treated, { randomised, isControlComplete: !randomised });
  const { difference, arms, outcome } = decision;
  if (outcome !== "claim" || !difference || !arms) return { ...decision, randomised, saving: null };

  // `savedUsd` is added back to both totals, so that `billShare` is a share of the bill without the change.
  const toSavedUsd = (samples: SessionSample[]) => computeSavedUsd(samples, difference.share);
  const savedUsd = toSavedUsd(omitControlArm(later));
  const billUsd =
    getPricedUsd(buildUsageReport(context, { agent: change.agent, since: toIsoString(change.at) })) + savedUsd;
  const partUsd = sumBy(later, ({ sample }) => sample.usd) + savedUsd;
  const billShare = billUsd > 0 ? Number(((difference.share * partUsd) / billUsd).toFixed(4)) : 0;
  return {
    ...decision,
    randomised,
    saving: { ...difference, usd: Number(toSavedUsd(treated.slice(0, decision.needed)).toFixed(4)), billShare },
  };
}
