import { type Static, type TSchema, Type } from "@sinclair/typebox";
import { Backtest, BacktestQuery, Bench } from "./backtest.ts";
import { Calibration } from "./calibration.ts";
import type { Endpoint } from "./endpoint-paths.ts";
import { StrictObject } from "./fields.ts";
import { Health, SilentTranscripts } from "./health.ts";
import { HookAnswer, HookEvent } from "./hook.ts";
import { LabelRule, LabelRules } from "./label-rule.ts";
import { LimitReport, Limits } from "./limits.ts";
import { FitQuery, NotesScore, ScoreRequest, SuggestedNotes, SuggestRequest } from "./notes.ts";
import { ApplyRequest, Optimization, OptimizeQuery } from "./optimize.ts";
import { MarkRequest, RegimeChange } from "./regime.ts";
import {
  Baselines,
  Batching,
  Breakdown,
  Cache,
  Carry,
  CompareQuery,
  Comparison,
  Fit,
  Join,
  JoinQuery,
  Overview,
  RankedQuery,
  Regimes,
  Split,
  SplitQuery,
} from "./reports.ts";
import { RouteAnswer, RouteRequest } from "./route.ts";
import { Savings } from "./savings.ts";
import { Outlook, PingRequest, Session, SessionList, SessionQuery, WaitRequest } from "./session.ts";
import { SessionReport } from "./session-report.ts";
import { Settings, SettingsPatch } from "./settings.ts";
import { Summary, SummaryQuery } from "./summary.ts";
import {
  FinishRequest,
  HandoffRequest,
  Label,
  MeterRequest,
  StartRequest,
  Task,
  TaskPage,
  TaskQuery,
  TaskRequests,
} from "./task.ts";
import { TeamSavings, TeamStatus, TeamSync, TeamSyncRequest, TeamUsage, TeamUsageQuery } from "./team.ts";
import { Change, ChangeList, Claims, Suggestion, SuggestionList, TuneAnswer, TuneRequest } from "./tuning.ts";
import { Filter, UsageQuery, UsageReport } from "./usage.ts";

export const EmptyObject = StrictObject({});

/** `input` is the query of a GET, and the body of anything else. */
export const endpoints = {
  health: { input: EmptyObject, output: Health, summary: "The daemon's status" },
  silent: { input: EmptyObject, output: SilentTranscripts, summary: "Transcripts in which no request was found" },
  route: { input: RouteRequest, output: RouteAnswer, summary: "Choose a task's session, and lease it" },
  withdraw: { input: EmptyObject, output: EmptyObject, summary: "Cancel a route request that timed out" },
  tasks: { input: TaskQuery, output: TaskPage, summary: "Tasks, newest first" },
  meter: { input: MeterRequest, output: Task, summary: "Start a meter: a task that is measured but not routed" },
  task: { input: EmptyObject, output: Task, summary: "One task" },
  requests: { input: EmptyObject, output: TaskRequests, summary: "A task's requests, in order" },
  start: { input: StartRequest, output: Task, summary: "Set the session in which a task runs" },
  renew: { input: EmptyObject, output: Task, summary: "Renew a task's lease" },
  cancel: { input: EmptyObject, output: Task, summary: "Abandon a task" },
  finish: { input: FinishRequest, output: Task, summary: "End a task, and measure it" },
  handoff: { input: HandoffRequest, output: Task, summary: "Move a task to a fresh session" },
  label: { input: EmptyObject, output: Label, summary: "The total usage of the tasks with a label" },
  sessions: { input: SessionQuery, output: SessionList, summary: "The latest sessions" },
  session: { input: EmptyObject, output: Session, summary: "One session" },
  sessionReport: {
    input: EmptyObject,
    output: SessionReport,
    summary: "A session's cost and its causes, by id or id prefix",
  },
  summary: { input: SummaryQuery, output: Summary, summary: "Recent spend, limits and a recommended command" },
  limits: { input: EmptyObject, output: Limits, summary: "Subscription windows and dollar budgets" },
  reportLimits: {
    input: LimitReport,
    output: Type.Pick(Limits, ["limits"]),
    summary: "Report an agent's subscription limit usage",
  },
  teamStatus: { input: EmptyObject, output: TeamStatus, summary: "The state of the sync to the team's database" },
  teamSync: { input: TeamSyncRequest, output: TeamSync, summary: "Push new and changed rows to the team's database" },
  teamUsage: { input: TeamUsageQuery, output: TeamUsage, summary: "Usage over all of the team's machines" },
  teamSavings: { input: EmptyObject, output: TeamSavings, summary: "The team's trials, pooled" },
  labelRules: { input: EmptyObject, output: LabelRules, summary: "The rules that label past work" },
  addLabelRule: {
    input: LabelRule,
    output: LabelRules,
    summary: "Label past work by session, branch, project or time",
  },
  removeLabelRules: { input: EmptyObject, output: LabelRules, summary: "Remove the rules that assign this label" },
  outlook: { input: EmptyObject, output: Outlook, summary: "A session's cost, and whether to start fresh" },
  wait: { input: WaitRequest, output: Session, summary: "Mark a session as waiting" },
  endWait: { input: EmptyObject, output: Session, summary: "End a wait" },
  ping: { input: PingRequest, output: Session, summary: "Report a keep-warm ping" },
  hook: { input: HookEvent, output: HookAnswer, summary: "An event from the Claude Code plugin" },
  link: {
    input: EmptyObject,
    output: StrictObject({ url: Type.String() }),
    summary: "A link that signs a browser in to the dashboard, once",
  },
  calibration: {
    input: EmptyObject,
    output: Calibration,
    summary: "The estimates' typical error, and each lane's calibration samples",
  },
  bench: { input: EmptyObject, output: Bench, summary: "Estimated and measured cost of recent large transcripts" },
  backtest: { input: BacktestQuery, output: Backtest, summary: "Replay past turns under each routing policy" },
  usage: { input: UsageQuery, output: UsageReport, summary: "Token and dollar totals, filtered and grouped" },
  overview: {
    input: Filter,
    output: Overview,
    summary: "Cost breakdown, and possible changes ranked by modelled saving",
  },
  breakdown: {
    input: RankedQuery,
    output: Breakdown,
    summary: "Output by kind, calls by tool, the most expensive requests",
  },
  carry: { input: RankedQuery, output: Carry, summary: "What tool results cost by staying in the context" },
  cache: { input: Filter, output: Cache, summary: "Cache writes by cause" },
  batching: {
    input: RankedQuery,
    output: Batching,
    summary: "The maximum saving from batching consecutive read-only tool calls",
  },
  split: { input: SplitQuery, output: Split, summary: "The modelled saving from splitting long sessions" },
  join: {
    input: JoinQuery,
    output: Join,
    summary: "The modelled saving from continuing small sessions instead of starting new ones",
  },
  baselines: { input: Filter, output: Baselines, summary: "Median and p90 task cost per lane, and projected spend" },
  regimes: { input: Filter, output: Regimes, summary: "Changes of model, CLI, configuration and settings" },
  compare: { input: CompareQuery, output: Comparison, summary: "Compare two time windows" },
  mark: { input: MarkRequest, output: RegimeChange, summary: "Record a workflow change, for later comparison" },
  unmark: { input: EmptyObject, output: RegimeChange, summary: "Remove the latest mark with this text" },
  fit: { input: FitQuery, output: Fit, summary: "Characters per token, from recent sessions" },
  suggestNotes: { input: SuggestRequest, output: SuggestedNotes, summary: "The four notes that best match a text" },
  scoreNotes: { input: ScoreRequest, output: NotesScore, summary: "Evaluate note suggestions on past prompts" },
  optimize: { input: OptimizeQuery, output: Optimization, summary: "The agent settings that would cost less" },
  apply: {
    input: ApplyRequest,
    output: Optimization,
    summary: "Write the advised agent settings, and start their trials",
  },
  savings: { input: EmptyObject, output: Savings, summary: "Measured savings and their trials" },
  tune: { input: TuneRequest, output: TuneAnswer, summary: "Run the tuning review now" },
  changes: { input: EmptyObject, output: ChangeList, summary: "Setting changes made by optimize and tuning" },
  rollback: { input: EmptyObject, output: Change, summary: "Undo a change" },
  claims: { input: EmptyObject, output: Claims, summary: "Measured savings of tuning trials" },
  suggestions: {
    input: EmptyObject,
    output: SuggestionList,
    summary: "Suggested settings and workflow changes, with evidence",
  },
  accept: { input: EmptyObject, output: Suggestion, summary: "Accept a suggestion" },
  dismiss: { input: EmptyObject, output: Suggestion, summary: "Dismiss a suggestion" },
  settings: { input: EmptyObject, output: Settings, summary: "The current settings" },
  patchSettings: { input: SettingsPatch, output: Settings, summary: "Change settings" },
} satisfies Record<Endpoint, { input: TSchema; output: TSchema; summary: string }>;

export type Input<E extends Endpoint> = Static<(typeof endpoints)[E]["input"]>;
export type Output<E extends Endpoint> = Static<(typeof endpoints)[E]["output"]>;

/** `id` fills the `:id` of a path, or names a route attempt. */
export type Transport = <E extends Endpoint>(endpoint: E, input: Input<E>, id?: string) => Promise<Output<E>>;
