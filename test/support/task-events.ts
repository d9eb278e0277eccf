export const listEvents = (app, prefix) =>
  app.store.events.listAfter(0, 10_000).filter(({ type }) => type.startsWith(prefix));
