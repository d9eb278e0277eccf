import { existsSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { asObject } from "../../base/json.ts";
import { jsonFormat } from "../config/json.ts";
import { readConfigFile } from "../config/read.ts";

export const GEMINI_WINDOW = 1_048_576;

/** The working directory that a directory under `tmp/` stands for. A transcript holds only its hash. */
export function readProjectRoot(projectDirectory: string): string | null {
  const marker = join(projectDirectory, ".project_root");
  if (existsSync(marker)) return readFileSync(marker, "utf8").trim() || null;
  const { projects } = readConfigFile(join(projectDirectory, "../../projects.json"), jsonFormat);
  return Object.entries(asObject(projects)).find(([, slug]) => slug === basename(projectDirectory))?.[0] ?? null;
}
