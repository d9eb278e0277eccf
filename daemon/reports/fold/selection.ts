import { isAbsolute, resolve } from "node:path";
import type { TimeWindow } from "../../../proto/time.ts";
import type { Filter, ReportHeader } from "../../../proto/usage.ts";
import { toIsoStringOrNull } from "../../base/clock.ts";
import { resolveProjectPath } from "../../base/paths.ts";
import type { RegimeChangeRecord } from "../../model/regime.ts";
import type { RequestRow } from "../../model/rows.ts";
import { matchesModelFilter } from "../../pricing/model-id.ts";
import type { ScopeFilter } from "../../regimes/changes.ts";
import { createScopeFilter, listRegimeChanges } from "../../regimes/changes.ts";
import { resolveTimeWindow, summarizeRegimeChanges } from "../../regimes/window.ts";
import { resolveSessionId } from "../../sessions/session-prefix.ts";
import type { ReadContext } from "../../store/context.ts";
import type { OwnersByThread, RequestOwner } from "../../store/tables/owners.ts";
import type { SessionIndexEntry } from "../../store/tables/session-index.ts";
import { requireTask } from "../../tasks/find-task.ts";
import type { RequestKeys } from "./attribution.ts";
import { Attribution } from "./attribution.ts";
import { SourceFilter } from "./source-filter.ts";

/** The requests that a filter asks for. It cuts by request, never by session, so adjoining windows add up. */
export class Selection {
  readonly window: TimeWindow;
  readonly filter: Filter;
  readonly sources: SourceFilter;
  readonly attribution: Attribution;
  /** The paths that the filter's project stands for. */
  readonly projectPaths: string[] | null;
  readonly matchesScope: ScopeFilter;
  readonly sessions: readonly SessionIndexEntry[];
  readonly regimeChanges: RegimeChangeRecord[];
  /** The filter names a task, a lane or a label. */
  readonly isByTask: boolean;
  /** The selected threads whose tool calls a report needed, and the store lacks. `buildThreadTrace` adds to it. */
  readonly threadsWithoutCalls = new Set<number>();
  readonly #task: number | undefined;
  readonly #context: ReadContext;
  readonly #models = new Map<string, boolean>();
  #ownership: OwnersByThread | undefined;

  constructor(context: ReadContext, filter: Filter) {
    const { agent, project, lane, label, task } = filter;
    this.attribution = new Attribution(context.store);
    // Transcripts from another machine, or of a directory that has since become a link, hold the path as it was.
    const projects =
      project === undefined
        ? null
        : isAbsolute(project)
          ? [resolveProjectPath(project, "project"), resolve(project)]
          : [this.attribution.projects.requirePathByName(project)];
    this.projectPaths = projects;
    this.#context = context;
    this.filter = { ...filter, session: filter.session && resolveSessionId(context.store, filter.session) };
    // An id is unique in the whole store.
    this.sources = new SourceFilter(
      context,
      filter.source ?? ((filter.session ?? task) === undefined ? undefined : "all"),
    );
    this.isByTask = lane !== undefined || label !== undefined || task !== undefined;
    this.#task = task === undefined ? undefined : requireTask(context, task, "task").number;
    this.matchesScope = (scopeAgent, scopeProject) =>
      (scopeAgent === null || (agent ?? scopeAgent) === scopeAgent) &&
      (scopeProject === null ||
        projects === null ||
        projects.includes(scopeProject) ||
        projects.includes(this.attribution.projects.get(scopeProject).path));
    this.sessions = context.store.sessionIndex.list();
    // With a model filter, only the regime changes of projects that used that model are relevant.
    const modelSessions =
      filter.model === undefined
        ? []
        : this.sessions.filter(({ runs }) => runs.some(([model]) => this.isModelSelected(model)));
    const isUsed: ScopeFilter = modelSessions.length === 0 ? () => true : createScopeFilter(modelSessions);
    this.regimeChanges = listRegimeChanges(context.store, this.matchesScope).filter((regimeChange) =>
      isUsed(regimeChange.agent, regimeChange.project),
    );
    this.window = resolveTimeWindow(() => this.regimeChanges, filter, context.now);
  }

  buildReportHeader(importing: boolean): ReportHeader {
    const { since, until } = this.window;
    const formatBound = (at: number) => toIsoStringOrNull(at > 0 && at < Infinity ? at : null);
    const regime = summarizeRegimeChanges(this.regimeChanges, this.window, this.#context.now);
    return {
      since: formatBound(since),
      until: formatBound(until),
      lastActiveAt: formatBound(this.sessions.reduce((last, { lastAt }) => Math.max(last, lastAt), 0)),
      regime,
      importing,
      ...this.getMissingCallsField(),
      ...(this.sources.excludedDirectories.length > 0 && { otherSources: this.sources.excludedDirectories }),
    };
  }

  getMissingCallsField(): Pick<ReportHeader, "transcriptsWithoutCalls"> {
    return this.threadsWithoutCalls.size > 0 ? { transcriptsWithoutCalls: this.threadsWithoutCalls.size } : {};
  }

  /** Whether any of its requests may be selected. */
  hasThread(threadNumber: number): boolean {
    const { agent, project, session: id, lane, task } = this.filter;
    const mayHaveRuleLabel = (lane ?? task) === undefined && this.attribution.labelRules.length > 0;
    if (this.isByTask && !mayHaveRuleLabel && !this.getOwners(threadNumber)) return false;
    if ((agent ?? project ?? id) === undefined) return true;
    const session = this.attribution.getSession(threadNumber);
    if (!session || (id ?? session.id) !== session.id) return false;
    return [session.cwd ?? "", ...(session.formerDirectories ?? []).map(([cwd]) => cwd)].some((cwd) =>
      this.matchesScope(session.agent, cwd),
    );
  }

  /** Whether a request of a thread that `hasThread` accepts is selected. */
  hasRequest(
    thread: number,
    request: RequestKeys & Pick<RequestRow, "model" | "sources">,
    owner: RequestOwner | undefined,
  ): boolean {
    const { branch, pr, lane, label } = this.filter;
    const { attribution, projectPaths } = this;
    return (
      this.isInTimeWindow(request.at) &&
      this.isModelSelected(request.model) &&
      this.sources.hasRequest(request) &&
      (branch === undefined || branch === request.branch) &&
      (this.#task === undefined || this.#task === owner?.number) &&
      (lane === undefined || lane === owner?.lane) &&
      (label === undefined || label === attribution.getLabel(thread, request, owner)) &&
      (pr === undefined || matchesPullRequest(pr, attribution.getPullRequest(thread, request))) &&
      (projectPaths === null || attribution.isInProject(thread, request.at, projectPaths))
    );
  }

  isInTimeWindow(at: number): boolean {
    return at >= this.window.since && at < this.window.until;
  }

  isModelSelected(model: string): boolean {
    if (this.filter.model === undefined) return true;
    return this.#models.getOrInsertComputed(model, () => matchesModelFilter(this.filter.model ?? "", model));
  }

  /** The owner of each of a thread's requests that has one. */
  getOwners(thread: number): RequestOwner[] | undefined {
    this.#ownership ??= this.#context.store.owners.getOwnersByThread();
    return this.#ownership.get(thread);
  }
}

/** `name` is `owner/repository#number`, or an end of it such as `#104` or `104`. */
const matchesPullRequest = (name: string, pullRequest: string | null) =>
  pullRequest !== null &&
  (pullRequest === name ||
    ["", "#", "/"].some((prefix) => /^[#/]/.test(prefix + name) && pullRequest.endsWith(prefix + name)));
