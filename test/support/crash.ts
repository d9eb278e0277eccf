import fs from "node:fs";

// Loaded into the real command, this kills it at the nth moment just before or just after a file is moved into place.
const rename = fs.renameSync;
let left = Number(process.env.CRASH_AT);
const step = () => --left === 0 && process.kill(process.pid, "SIGKILL");
fs.renameSync = (...args) => {
  if (args[1].endsWith("/store/size")) return rename(...args);
  step();
  rename(...args);
  step();
};
