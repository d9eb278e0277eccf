import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { packageDirectory } from "../../proto/version.ts";

export interface ServiceCommand {
  command: string[];
  environment: [name: string, value: string][];
}

/** A per-user service manager: systemd or launchd. */
export interface ServiceManager {
  /** The path of the unit or plist. */
  file: string;
  render(launch: ServiceCommand): string;
  /** The command in a `definition` that `render` produced. */
  parseCommand(definition: string): string[];
  /** Resets the start limit, and starts the service as the file now defines it, and at every login. */
  start(): Promise<void>;
  /** Stops the service, and removes its file. */
  remove(): Promise<void>;
  isRunning(): boolean;
  logCommand(lines: number, follow: boolean): [string, ...string[]];
}

export const CLI_PATH = join(packageDirectory, "dist/bin/reckon.cjs");

export function readAndFillTemplate(template: string, values: Record<string, string>): string {
  const text = readFileSync(join(packageDirectory, template), "utf8");
  return text.replace(/@([A-Z]+)@/g, (placeholder, name) => values[name] ?? placeholder);
}

/** Runs a command of the service manager. A failure throws with its standard error. */
export function runServiceManagerCommand(command: string, ...args: string[]): void {
  const { status, stderr, error } = spawnSync(command, args, { encoding: "utf8" });
  if (error) throw new Error(`${command} could not be run (${error.message}); run "reckon serve" some other way`);
  if (status !== 0) throw new Error(`"${command} ${args.join(" ")}" failed: ${stderr.trim().replace(/\s+/g, " ")}`);
}
