import type { ComponentChildren } from "preact";
import {
  formatCompact,
  formatListPrice,
  formatLocalTime,
  formatUsd,
  getPricedUsd,
  sanitizeText,
} from "../../../proto/format.ts";
import type { Task } from "../../../proto/task.ts";
import type { Usage } from "../../../proto/usage.ts";
import type { LiveData } from "../data/live.ts";

interface ChildrenProps {
  children: ComponentChildren;
}

export const Measured = ({ children }: ChildrenProps) => <span class="measured">{children}</span>;

/** A modelled figure has a prefix and italics, so that colour is not the only cue. */
export const Modelled = ({ children }: ChildrenProps) => (
  <span class="modelled" title="Modelled, not measured">
    ~{children}
  </span>
);

export const Cost = ({ of }: { of: Usage }) => (
  <Measured>
    {of.lowerBound && "≥ "}
    {formatCompact(of.cost)}
  </Measured>
);

/** The priced part, with a prefix if it is a lower bound. */
export const formatPrice = (usage: Usage): string =>
  `${usage.lowerBound && getPricedUsd(usage) > 0 ? "≥ " : ""}${formatListPrice(usage)}`;

export const Price = ({ of }: { of: Usage }) => <Measured>{formatPrice(of)}</Measured>;

/** Empty if the task has no budget. */
export const formatBudget = ({ budget }: Task): string =>
  [budget?.cost && formatCompact(budget.cost), budget?.usd && formatUsd(budget.usd)].filter(Boolean).join(", ");

/** User text, isolated so that its direction cannot reorder the text around it. */
export const Text = ({ children }: { children: string }) => <bdi class="text">{sanitizeText(children)}</bdi>;

/** The shortest suffix of `path`, of two segments or more, that no other path in `otherPaths` has. */
export function shortenPath(path: string, otherPaths: (string | null | undefined)[]): string {
  const segments = path.split("/");
  const suffixes = segments.map((_, index) => segments.slice(-index - 2).join("/"));
  return (
    suffixes.find((suffix) => !otherPaths.some((other) => other !== path && other?.endsWith(`/${suffix}`))) ?? path
  );
}

export const Project = ({ path, otherPaths }: { path: string | null; otherPaths: (string | null | undefined)[] }) => (
  <span title={path ?? ""}>
    <Text>{path === null ? "unknown" : shortenPath(path, otherPaths)}</Text>
  </span>
);

/** Long enough to distinguish UUIDv7 ids, which begin with a timestamp. */
export const shortenSessionId = (id: string): string => id.slice(0, 13);

export const Time = ({ at }: { at: string }) => <time dateTime={at}>{formatLocalTime(at)}</time>;

export const TaskLink = ({ task }: { task: Pick<Task, "id"> }) => <a href={`#/task/${task.id}`}>{task.id}</a>;

export const EmptyState = ({ children }: ChildrenProps) => <p class="empty">{children}</p>;

export const Section = ({ title, note, children }: ChildrenProps & { title: string; note?: ComponentChildren }) => (
  <section aria-label={title} tabIndex={-1}>
    <h2>{title}</h2>
    {note && <p class="note">{note}</p>}
    {children}
  </section>
);

export type Figure = [name: string, value: ComponentChildren, explanation?: ComponentChildren];

export const FigureList = ({ of }: { of: Figure[] }) => (
  <dl class="figures">
    {of.map(([name, value, explanation]) => (
      <div key={name}>
        <dt>{name}</dt>
        <dd>
          {value}
          {explanation && <small>{explanation}</small>}
        </dd>
      </div>
    ))}
  </dl>
);

interface BarProps {
  /** The value at the right edge. */
  scale: number;
  label: string;
  measured?: [from: number, to: number];
  modelled?: [from: number, to: number];
  marks?: { at: number; name: string }[];
}

/** A solid bar for what was measured, a hatched one for what is modelled, and ticks for limits. */
export function Bar({ scale, label, measured, modelled, marks = [] }: BarProps) {
  const toCssPercent = (value: number) => `${Math.max(0, Math.min(100, (100 * value) / (scale || 1)))}%`;
  const getSpanStyle = ([from, to]: [number, number]) => ({
    left: toCssPercent(from),
    width: toCssPercent(Math.min(to, scale) - from),
  });
  return (
    <div class="bar" role="img" aria-label={label} title={label}>
      {modelled && <i class="hatched" style={getSpanStyle(modelled)} />}
      {measured && <i class="solid" style={getSpanStyle(measured)} />}
      {marks.map(({ at, name }) => at <= scale && <b key={name} style={{ left: toCssPercent(at) }} />)}
    </div>
  );
}

/** Keeps showing the last data while a reload fails. */
export function LoadedContent<T>({
  live: { data, error, isOutdated },
  children,
}: {
  live: LiveData<T>;
  children(data: T): ComponentChildren;
}) {
  // The page header reports an unreachable daemon.
  const errorMessage = error && error.code !== "unreachable" && error.message;
  return (
    <>
      {errorMessage && (
        <p class="notice" role="alert">
          <Text>{errorMessage}</Text>
          {data !== undefined && " (the figures below are from before)"}
        </p>
      )}
      {data !== undefined ? <div aria-busy={isOutdated}>{children(data)}</div> : !error && <p class="note">Loading…</p>}
    </>
  );
}
