import { utimesSync } from "node:fs";
import { onTestFinished } from "vitest";
import { Api } from "../../client/sdk/api.ts";
import { createApplication } from "../../daemon/app/application.ts";
import { createDispatcher } from "../../daemon/app/dispatcher.ts";
import { ClaudeSession, CodexSession, PROJECT } from "./agents.ts";
import { createScratchEnvironment } from "./scratch.ts";

/** A real engine on real files, with a clock that the test moves. It starts ahead of any file's own times. */
export function createTestApplication(envOverrides = {}) {
  const { dir, env } = createScratchEnvironment(envOverrides);
  let now = Math.ceil(Date.now() / 86_400_000 + 1) * 86_400_000;
  const clock = { now: () => now, sleep: async () => {} };
  const tick = () => {
    now += 10;
    return now;
  };
  /** A file written by a test's agent has the test's time. */
  const useTestClock = (session) => {
    const write = session.write.bind(session);
    session.write = (...args) => {
      write(...args);
      utimesSync(session.path, now / 1000, now / 1000);
      return session;
    };
    return session;
  };

  const self = {
    dir,
    env,
    clock,
    tick,
    open(serving = true) {
      self.application = createApplication({ env, isDaemon: serving, clock });
      self.store = self.application.store;
      const call = createDispatcher(self.application);
      self.api = new Api((...args) => {
        tick();
        return call(...args);
      });
    },
    async restart({ downMinutes = 0, serving = true } = {}) {
      await self.application[Symbol.asyncDispose]();
      self.skip(downMinutes);
      self.open(serving);
      await self.application.taskMonitor.runPeriodicTaskWork();
    },
    skip(minutes) {
      now += minutes * 60_000;
    },
    /** Lets time pass with the daemon up. */
    async pass(minutes) {
      await self.application.taskMonitor.runPeriodicTaskWork();
      for (let left = minutes; left > 0; left -= 0.5) {
        self.skip(Math.min(left, 0.5));
        await self.application.taskMonitor.runPeriodicTaskWork();
      }
    },
    sweep: () => self.application.tailer.importAll(),
    async usage(query) {
      await self.sweep();
      return self.api.usage(query);
    },
    route: (request = {}) => self.api.route({ cwd: PROJECT, ...request }),
    claude: (options) => useTestClock(new ClaudeSession(env, tick, options)),
    codex: (options) => useTestClock(new CodexSession(env, tick, options)),
    /** The rows of one kind, over all threads. */
    rows: (kind) => [...self.store.history[kind].scan()].flatMap((page) => page.rows),
  };
  self.open();
  onTestFinished(() => self.application[Symbol.asyncDispose]());
  return self;
}
