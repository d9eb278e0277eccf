import { createRequire } from "node:module";
import { dirname } from "node:path";

const require = createRequire(import.meta.url);

export const version: string = require("reckond/package.json").version;
export const packageDirectory: string = dirname(require.resolve("reckond/package.json"));
