import { createDispatcher } from "../../daemon/app/dispatcher.ts";
import { PROJECT } from "./agents.ts";
import { createTestApplication } from "./application.ts";

export function createHookedApplication() {
  const app = createTestApplication();
  const call = createDispatcher(app.application);
  const sendEvent = (event, session, more) =>
    app.tick() && call("hook", { event, sessionId: session.id, cwd: PROJECT, ...more });
  return { app, send: sendEvent };
}
