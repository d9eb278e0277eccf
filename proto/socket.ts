import { existsSync } from "node:fs";
import { connect } from "node:net";
import { describeDeniedSocket, isAccessError, ReckonError } from "./error.ts";

/** The shortest limit among the systems that reckon runs on is macOS's 104 bytes; Linux allows 108. */
const MAX_SOCKET_PATH = process.platform === "linux" ? 107 : 103;

export function assertSocketPathLength(path: string): void {
  if (Buffer.byteLength(path) <= MAX_SOCKET_PATH) return;
  throw new Error(`${path} is too long for a socket (over ${MAX_SOCKET_PATH} bytes). Set a shorter RECKON_HOME.`);
}

/** `absent`: no daemon, though a crash may have left the file. `denied`: a sandbox forbids connecting, so one may run. */
export function probeSocket(path: string): Promise<"listening" | "absent" | "denied"> {
  if (Buffer.byteLength(path) > MAX_SOCKET_PATH) return Promise.resolve("absent");
  return new Promise((resolve) => {
    const socket = connect(path, () => {
      socket.destroy();
      resolve("listening");
    });
    socket.on("error", (error) => {
      // EAGAIN: a daemon is listening, with a full backlog.
      if ("code" in error && error.code === "EAGAIN") resolve("listening");
      else resolve(isAccessError(error) && existsSync(path) ? "denied" : "absent");
    });
  });
}

/** Throws if that cannot be determined. */
export async function isListening(path: string): Promise<boolean> {
  const state = await probeSocket(path);
  if (state === "denied") throw new ReckonError("unreachable", describeDeniedSocket(path));
  return state === "listening";
}
