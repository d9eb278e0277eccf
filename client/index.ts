export type { Backtest, BacktestQuery, Bench } from "../proto/backtest.ts";
export type { Calibration } from "../proto/calibration.ts";
export type { ReportName } from "../proto/constants.ts";
export { type ErrorCode, ReckonError } from "../proto/error.ts";
export type { ReckonEvent } from "../proto/event.ts";
export type { Agent } from "../proto/fields.ts";
export type { Health, SilentTranscripts } from "../proto/health.ts";
export type { LabelRule, LabelRules } from "../proto/label-rule.ts";
export type { LimitReport, Limits, SpendBudget, SubscriptionLimit } from "../proto/limits.ts";
export type { NotesScore, ScoreRequest, SuggestedNotes, SuggestRequest } from "../proto/notes.ts";
export type { ApplyRequest, Optimization, OptimizeAdvice, OptimizeQuery } from "../proto/optimize.ts";
export type { MarkRequest, RegimeChange, RegimeNotice } from "../proto/regime.ts";
export type {
  Baselines,
  Batching,
  Breakdown,
  Cache,
  Carry,
  CompareQuery,
  Comparison,
  Fit,
  Join,
  Overview,
  Regimes,
  Split,
} from "../proto/reports.ts";
export type { Estimate, Forecast, Launch, Route, RouteAnswer, RouteRequest } from "../proto/route.ts";
export type { Savings, Trial } from "../proto/savings.ts";
export type { Outlook, PingRequest, Session, SessionList, SessionQuery, Wait, WaitRequest } from "../proto/session.ts";
export type { SessionReport } from "../proto/session-report.ts";
export type { Settings, SettingsPatch } from "../proto/settings.ts";
export type { Summary, SummaryQuery } from "../proto/summary.ts";
export type {
  Advice,
  FinishRequest,
  HandoffRequest,
  Label,
  Measured,
  MeterRequest,
  StartRequest,
  Task,
  TaskPage,
  TaskQuery,
  TaskRequests,
} from "../proto/task.ts";
export type { TeamSavings, TeamStatus, TeamSync, TeamUsage } from "../proto/team.ts";
export type { Change, ChangeList, Claims, Finding, Suggestion, SuggestionList, TuneAnswer } from "../proto/tuning.ts";
export type { Filter, Spend, Tokens, Usage, UsageQuery, UsageReport } from "../proto/usage.ts";
export type { FallbackAnswer, OwnChoice } from "./sdk/api.ts";
export type { EventOptions } from "./sdk/events.ts";
export { Reckon, type ReckonOptions } from "./sdk/reckon.ts";
export type {
  AgentResult,
  AgentRun,
  RunAgent,
  RunTaskOptions,
  RunTaskResult,
  StopCause,
} from "./sdk/run-task-types.ts";
