type LogMethod = (fields: object, message: string) => void;

/** The subset of pino that the services use, so that a one-shot command need not load it. */
export interface Log {
  info: LogMethod;
  warn: LogMethod;
  error: LogMethod;
}

export const silentLog: Log = { info() {}, warn() {}, error() {} };
