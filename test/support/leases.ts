import { createTestApplication } from "./application.ts";

/** A light session, and a task routed onto it. */
export async function routeAppend(request = {}) {
  const app = createTestApplication();
  const session = app.claude().fill(10_000);
  const { taskId } = await app.route({ sessions: [session.id], ...request });
  const isFree = async () => (await app.route({ sessions: [session.id], dryRun: true })).route === "append";
  return { app, session, taskId, isFree };
}
