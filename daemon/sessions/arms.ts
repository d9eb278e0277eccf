import type { Agent } from "../../proto/fields.ts";
import { createSeededRandom } from "../base/statistics.ts";
import type { AgentChange, AgentChangePart, Arm, ArmAssignment } from "../model/agent-change.ts";
import type { ReadContext, WriteContext } from "../store/context.ts";
import type { ArmHolder } from "../store/tables/agent-changes.ts";

const BLOCKS: Arm[][] = ["ccTT", "cTcT", "cTTc", "TccT", "TcTc", "TTcc"].map((block) =>
  [...block].map((letter) => (letter === "c" ? "control" : "treated")),
);
const BLOCK_SIZE = 4;

export interface ThresholdTrial {
  change: AgentChange;
  part: AgentChangePart;
}

/** The open trial of the agent's compaction threshold. */
export function findOpenThresholdTrial({ store }: ReadContext, agent: Agent): ThresholdTrial | undefined {
  for (const change of store.agentChanges.list()) {
    const [part] = change.parts;
    if (change.agent === agent && !change.isPending && part?.setting === "compactAt" && part.state === "trial")
      return { change, part };
  }
  return undefined;
}

/** Each block of four has two of each arm, in a random order. */
export function getOrAssignTrialArm(
  { store }: WriteContext,
  { number, seed }: AgentChange,
  holder: ArmHolder,
  controlAt: number,
): ArmAssignment {
  const existing = store.agentChanges.findArm(number, holder);
  if (existing) return existing;
  const index = store.agentChanges.countArms(number);
  const random = createSeededRandom(seed + Math.floor(index / BLOCK_SIZE));
  const arm = BLOCKS[Math.floor(random() * BLOCKS.length)]?.[index % BLOCK_SIZE] ?? "treated";
  store.agentChanges.putArm(number, holder, { index, arm, controlAt });
  return { index, arm, controlAt };
}

export function findSessionTrialArm(
  { store }: ReadContext,
  { number }: AgentChange,
  sessionId: string,
): ArmAssignment | undefined {
  const firstTask = store.tasks.findFirstSpan(sessionId)?.task;
  return (
    store.agentChanges.findArm(number, sessionId) ??
    (firstTask === undefined ? undefined : store.agentChanges.findArm(number, firstTask))
  );
}
