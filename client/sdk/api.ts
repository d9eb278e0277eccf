import type { Backtest, BacktestQuery, Bench } from "../../proto/backtest.ts";
import type { Calibration } from "../../proto/calibration.ts";
import type { ReportName } from "../../proto/constants.ts";
import type { Input, Output, Transport } from "../../proto/endpoints.ts";
import { ReckonError } from "../../proto/error.ts";
import type { Health, SilentTranscripts } from "../../proto/health.ts";
import type { LabelRule, LabelRules } from "../../proto/label-rule.ts";
import type { LimitReport, Limits } from "../../proto/limits.ts";
import type { FitQuery, NotesScore, ScoreRequest, SuggestedNotes, SuggestRequest } from "../../proto/notes.ts";
import type { ApplyRequest, Optimization, OptimizeQuery } from "../../proto/optimize.ts";
import type { MarkRequest, RegimeChange } from "../../proto/regime.ts";
import type { CompareQuery, Comparison, Fit } from "../../proto/reports.ts";
import type { Route, RouteAnswer, RouteRequest } from "../../proto/route.ts";
import type { Savings } from "../../proto/savings.ts";
import type { Outlook, PingRequest, Session, SessionList, SessionQuery, WaitRequest } from "../../proto/session.ts";
import type { SessionReport } from "../../proto/session-report.ts";
import type { Settings, SettingsPatch } from "../../proto/settings.ts";
import type { Summary, SummaryQuery } from "../../proto/summary.ts";
import type {
  FinishRequest,
  HandoffRequest,
  Label,
  MeterRequest,
  StartRequest,
  Task,
  TaskPage,
  TaskQuery,
  TaskRequests,
} from "../../proto/task.ts";
import type {
  TeamSavings,
  TeamStatus,
  TeamSync,
  TeamSyncRequest,
  TeamUsage,
  TeamUsageQuery,
} from "../../proto/team.ts";
import type {
  Change,
  ChangeList,
  Claims,
  Suggestion,
  SuggestionList,
  TuneAnswer,
  TuneRequest,
} from "../../proto/tuning.ts";
import type { UsageQuery, UsageReport } from "../../proto/usage.ts";

/** What the caller would do without reckon. */
export interface OwnChoice {
  route: Route;
  sessionId: string | null;
}

/** The caller's own choice, in the shape of an answer. There is no task to start or finish. */
export interface FallbackAnswer extends OwnChoice {
  basis: "fallback";
  taskId: null;
  fromSessionId: null;
  needsNote: false;
  briefTemplate: [];
  reason: string;
}

/** reckon's API over any transport. Every method throws a {@link ReckonError} on failure. */
export class Api {
  readonly #call: Transport;

  constructor(transport: Transport) {
    this.#call = transport;
  }

  health(): Promise<Health> {
    return this.#call("health", {});
  }

  /** Recent transcripts in which no request was found: the sign of a format that has changed. */
  silent(): Promise<SilentTranscripts> {
    return this.#call("silent", {});
  }

  /** Asks whether to append a task or hand it off, and leases the session. A call that times out leaves no lease. */
  route(request: RouteRequest): Promise<RouteAnswer> {
    return this.#call("route", request);
  }

  /** Like {@link route}, but gives back your own choice if the daemon is down, slow or failing. A bad request still throws. */
  async routeOr(request: RouteRequest, own: OwnChoice | (() => OwnChoice)): Promise<RouteAnswer | FallbackAnswer> {
    try {
      return await this.route(request);
    } catch (error) {
      if (!(error instanceof ReckonError) || error.status < 500) throw error;
      const { route, sessionId } = typeof own === "function" ? own() : own;
      const reason = `the caller's own choice: ${error.message}`;
      return {
        basis: "fallback",
        taskId: null,
        route,
        sessionId,
        fromSessionId: null,
        needsNote: false,
        briefTemplate: [],
        reason,
      };
    }
  }

  /** Names the real session, and the route actually taken. Optional when the answer's session is used. */
  start(taskId: string, request: StartRequest = {}): Promise<Task> {
    return this.#call("start", request, taskId);
  }

  /** Keeps the lease of a task whose transcript is quiet. */
  renew(taskId: string): Promise<Task> {
    return this.#call("renew", {}, taskId);
  }

  /** Releases the session. The task counts as abandoned, and is not used for calibration. */
  cancel(taskId: string): Promise<Task> {
    return this.#call("cancel", {}, taskId);
  }

  /** Reads the transcript to its end and returns what the task cost. Safe to repeat. */
  finish(taskId: string, request: FinishRequest = {}): Promise<Task> {
    return this.#call("finish", request, taskId);
  }

  /** Moves a running task to a fresh session: have `fromSessionId` write a note, then continue in `sessionId`. */
  handoff(taskId: string, request: HandoffRequest = {}): Promise<Task> {
    return this.#call("handoff", request, taskId);
  }

  /** Opens a task with no route. It counts from its session's next request, until it is finished. */
  meter(request: MeterRequest): Promise<Task> {
    return this.#call("meter", request);
  }

  /** The total of every task with this label. */
  label(label: string): Promise<Label> {
    return this.#call("label", {}, label);
  }

  requests(taskId: string): Promise<TaskRequests> {
    return this.#call("requests", {}, taskId);
  }

  task(taskId: string): Promise<Task> {
    return this.#call("task", {}, taskId);
  }

  /** Newest first. Pass a page's `next` as `cursor` for the one after it. */
  tasks(query: TaskQuery = {}): Promise<TaskPage> {
    return this.#call("tasks", query);
  }

  /** The most recently active first. */
  sessions(query: SessionQuery = {}): Promise<SessionList> {
    return this.#call("sessions", query);
  }

  session(sessionId: string): Promise<Session> {
    return this.#call("session", {}, sessionId);
  }

  /** What a session cost, and why. Accepts a unique prefix of its id. */
  sessionReport(sessionId: string): Promise<SessionReport> {
    return this.#call("sessionReport", {}, sessionId);
  }

  summary(query: SummaryQuery = {}): Promise<Summary> {
    return this.#call("summary", query);
  }

  teamStatus(): Promise<TeamStatus> {
    return this.#call("teamStatus", {});
  }

  teamSync(request: TeamSyncRequest = {}): Promise<TeamSync> {
    return this.#call("teamSync", request);
  }

  teamUsage(query: TeamUsageQuery = {}): Promise<TeamUsage> {
    return this.#call("teamUsage", query);
  }

  teamSavings(): Promise<TeamSavings> {
    return this.#call("teamSavings", {});
  }

  limits(): Promise<Limits> {
    return this.#call("limits", {});
  }

  /** Passes on readings that an agent gave you, such as the Claude Agent SDK's rate limit events. */
  reportLimits(report: LimitReport): Promise<Pick<Limits, "limits">> {
    return this.#call("reportLimits", report);
  }

  labelRules(): Promise<LabelRules> {
    return this.#call("labelRules", {});
  }

  /** Labels the past requests that match, unless a task has labelled them. */
  addLabelRule(rule: LabelRule): Promise<LabelRules> {
    return this.#call("addLabelRule", rule);
  }

  removeLabelRules(label: string): Promise<LabelRules> {
    return this.#call("removeLabelRules", {}, label);
  }

  /** A session's cost and task, and whether the next task should start fresh. */
  outlook(sessionId: string): Promise<Outlook> {
    return this.#call("outlook", {}, sessionId);
  }

  /** Marks a session as waiting. Its `wait`, and the event stream, then say when a ping is due. */
  wait(sessionId: string, request: WaitRequest = {}): Promise<Session> {
    return this.#call("wait", request, sessionId);
  }

  /** Optional: the session's next request ends its wait too. */
  endWait(sessionId: string): Promise<Session> {
    return this.#call("endWait", {}, sessionId);
  }

  /** Reports a ping that you sent, with its `tokens` if it left no transcript. */
  ping(sessionId: string, report: PingRequest = {}): Promise<Session> {
    return this.#call("ping", report, sessionId);
  }

  /** How far off recent estimates were, and each lane's window. */
  calibration(): Promise<Calibration> {
    return this.#call("calibration", {});
  }

  /** A link that signs a browser in to the dashboard, once. */
  link(): Promise<Output<"link">> {
    return this.#call("link", {});
  }

  bench(): Promise<Bench> {
    return this.#call("bench", {});
  }

  backtest(query: BacktestQuery = {}): Promise<Backtest> {
    return this.#call("backtest", query);
  }

  usage(query: UsageQuery = {}): Promise<UsageReport> {
    return this.#call("usage", query);
  }

  /** One of the reports. What it read in the transcripts is under `measured`, and the rest under `modelled`. */
  report<Name extends ReportName>(name: Name, query: Input<Name> = {}): Promise<Output<Name>> {
    return this.#call(name, query);
  }

  /** Compare two time windows: by default the last seven days, and the seven before. */
  compare(query: CompareQuery = {}): Promise<Comparison> {
    return this.#call("compare", query);
  }

  /** Records a change of regime that reckon cannot see for itself. */
  mark(request: MarkRequest): Promise<RegimeChange> {
    return this.#call("mark", request);
  }

  unmark(text: string): Promise<RegimeChange> {
    return this.#call("unmark", {}, text);
  }

  /** Characters per token, fitted on the latest sessions of a model. */
  fit(query: FitQuery = {}): Promise<Fit> {
    return this.#call("fit", query);
  }

  suggestNotes(request: SuggestRequest): Promise<SuggestedNotes> {
    return this.#call("suggestNotes", request);
  }

  scoreNotes(request: ScoreRequest = {}): Promise<NotesScore> {
    return this.#call("scoreNotes", request);
  }

  /** Replays the history under other agent settings. It writes nothing. */
  optimize(query: OptimizeQuery = {}): Promise<Optimization> {
    return this.#call("optimize", query);
  }

  /** Writes the advice to the agents' settings files, and opens a trial of each change. */
  apply(request: ApplyRequest = {}): Promise<Optimization> {
    return this.#call("apply", request);
  }

  savings(): Promise<Savings> {
    return this.#call("savings", {});
  }

  /** Runs the weekly review now. */
  tune(request: TuneRequest = {}): Promise<TuneAnswer> {
    return this.#call("tune", request);
  }

  /** Newest first. */
  changes(): Promise<ChangeList> {
    return this.#call("changes", {});
  }

  rollback(changeId: string): Promise<Change> {
    return this.#call("rollback", {}, changeId);
  }

  claims(): Promise<Claims> {
    return this.#call("claims", {});
  }

  suggestions(): Promise<SuggestionList> {
    return this.#call("suggestions", {});
  }

  accept(suggestionId: string): Promise<Suggestion> {
    return this.#call("accept", {}, suggestionId);
  }

  dismiss(suggestionId: string): Promise<Suggestion> {
    return this.#call("dismiss", {}, suggestionId);
  }

  settings(): Promise<Settings> {
    return this.#call("settings", {});
  }

  /** `null` restores a setting's default. */
  patchSettings(patch: SettingsPatch): Promise<Settings> {
    return this.#call("patchSettings", patch);
  }
}
