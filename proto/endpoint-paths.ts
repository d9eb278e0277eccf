/** Each endpoint's method and path, kept apart from the schemas so that the client does not load TypeBox. */
export const endpointPaths = {
  health: ["GET", "/health"],
  silent: ["GET", "/health/silent"],
  route: ["POST", "/route"],
  withdraw: ["DELETE", "/route/attempts/:id"],
  tasks: ["GET", "/tasks"],
  meter: ["POST", "/tasks"],
  task: ["GET", "/tasks/:id"],
  requests: ["GET", "/tasks/:id/requests"],
  start: ["POST", "/tasks/:id/start"],
  renew: ["POST", "/tasks/:id/renew"],
  cancel: ["POST", "/tasks/:id/cancel"],
  finish: ["POST", "/tasks/:id/finish"],
  handoff: ["POST", "/tasks/:id/handoff"],
  label: ["GET", "/labels/:id"],
  sessions: ["GET", "/sessions"],
  session: ["GET", "/sessions/:id"],
  sessionReport: ["GET", "/sessions/:id/report"],
  summary: ["GET", "/summary"],
  limits: ["GET", "/limits"],
  reportLimits: ["POST", "/limits"],
  teamStatus: ["GET", "/team"],
  teamSync: ["POST", "/team/sync"],
  teamUsage: ["GET", "/team/usage"],
  teamSavings: ["GET", "/team/savings"],
  labelRules: ["GET", "/label-rules"],
  addLabelRule: ["POST", "/label-rules"],
  removeLabelRules: ["DELETE", "/label-rules/:id"],
  outlook: ["GET", "/sessions/:id/outlook"],
  wait: ["POST", "/sessions/:id/wait"],
  endWait: ["DELETE", "/sessions/:id/wait"],
  ping: ["POST", "/sessions/:id/pings"],
  hook: ["POST", "/hooks"],
  link: ["POST", "/links"],
  calibration: ["GET", "/calibration"],
  bench: ["GET", "/bench"],
  backtest: ["GET", "/backtest"],
  usage: ["GET", "/usage"],
  overview: ["GET", "/reports/overview"],
  breakdown: ["GET", "/reports/breakdown"],
  carry: ["GET", "/reports/carry"],
  cache: ["GET", "/reports/cache"],
  batching: ["GET", "/reports/batching"],
  split: ["GET", "/reports/split"],
  join: ["GET", "/reports/join"],
  baselines: ["GET", "/reports/baselines"],
  regimes: ["GET", "/reports/regimes"],
  compare: ["GET", "/compare"],
  mark: ["POST", "/marks"],
  unmark: ["DELETE", "/marks/:id"],
  fit: ["GET", "/notes/fit"],
  suggestNotes: ["POST", "/notes/suggest"],
  scoreNotes: ["POST", "/notes/score"],
  optimize: ["GET", "/optimize"],
  apply: ["POST", "/optimize/apply"],
  savings: ["GET", "/savings"],
  tune: ["POST", "/tune"],
  changes: ["GET", "/changes"],
  rollback: ["POST", "/changes/:id/rollback"],
  claims: ["GET", "/claims"],
  suggestions: ["GET", "/suggestions"],
  accept: ["POST", "/suggestions/:id/accept"],
  dismiss: ["POST", "/suggestions/:id/dismiss"],
  settings: ["GET", "/settings"],
  patchSettings: ["PATCH", "/settings"],
} as const;

export type Endpoint = keyof typeof endpointPaths;

export const endpointNames = Object.keys(endpointPaths).filter((name): name is Endpoint => name in endpointPaths);

/** These have formats of their own, so they are not among the endpoints above. */
export const EVENTS_PATH = "/events";
export const METRICS_PATH = "/metrics";
export const PAGE_KEY_PATH = "/page-key";
export const OPENAPI_PATH = "/openapi.json";

/** Identifies one `POST /route` attempt, so that a caller who stopped waiting can withdraw it. */
export const ATTEMPT_HEADER = "reckon-attempt";
