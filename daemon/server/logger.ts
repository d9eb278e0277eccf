import { destination, type Logger, pino } from "pino";
import { openRotatingLog } from "./log-file.ts";

export type LogTarget = "none" | "stdout" | { file: string };

export function createLogger(target: LogTarget): Logger {
  if (target === "none") return pino({ enabled: false });
  return pino(
    { base: undefined, timestamp: pino.stdTimeFunctions.isoTime, formatters: { level: (level) => ({ level }) } },
    target === "stdout" ? destination({ maxLength: 1 << 20 }).on("error", () => {}) : openRotatingLog(target.file),
  );
}
