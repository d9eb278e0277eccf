import { cpSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { createTestApplication } from "./application.ts";
import { HOMES_DIRECTORY } from "./scratch.ts";

export const readExpected = (name) => JSON.parse(readFileSync(join(HOMES_DIRECTORY, name, "expected.json"), "utf8"));

/** The absolute paths of all files below `directory`. */
export const listFiles = (directory) =>
  readdirSync(directory, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map(({ parentPath, name }) => join(parentPath, name));

/** An application whose HOME holds a copy of a fixture. `findFile` takes the end of a path. */
export function createHomeApplication(name) {
  const app = createTestApplication();
  cpSync(join(HOMES_DIRECTORY, name, "home"), app.dir, { recursive: true });
  return { app, findFile: (suffix) => listFiles(app.dir).find((path) => path.endsWith(suffix)) };
}
