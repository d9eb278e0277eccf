import { existsSync } from "node:fs";
import type { Thread } from "../model/thread.ts";
import type { Prompt } from "./adapter.ts";
import { getAgentAdapter } from "./registry.ts";

/** The prompts that a person typed in a session; none if its transcript is gone. The result must never be stored. */
export async function readSessionPrompts({ agent, primaryFile, paths }: Thread): Promise<Prompt[]> {
  const path = [primaryFile.path, ...paths].find((candidate) => existsSync(candidate));
  const [source] = getAgentAdapter(agent).sources;
  return path && source?.readPrompts ? Array.fromAsync(source.readPrompts(path)) : [];
}
