import { formatCount, formatInteger, formatLocalTime, formatUsd } from "../../../../proto/format.ts";
import type { Session, SessionList } from "../../../../proto/session.ts";
import { formatModelledCount, formatNameValueLines, formatTable } from "../../output/text.ts";
import { TRANSCRIPT_LOCATION_HINT } from "../settings/render.ts";

const formatContextSize = ({ context, contextEstimated }: Session) =>
  context === null ? "-" : `${contextEstimated ? "~" : ""}${formatInteger(context)}`;

const formatClockTime = (iso: string) => new Date(iso).toTimeString().slice(0, 8);

const formatCacheState = ({ warm, cacheExpiresAt }: Session) =>
  warm && cacheExpiresAt ? `warm to ${formatClockTime(cacheExpiresAt)}` : "cold";

const formatResumeCost = (price: Session["coldReturn"]) =>
  price ? `${formatModelledCount(price.cost)}${price.usd === null ? "" : ` ~${formatUsd(price.usd)}`}` : "-";

export function renderSessionTable({ sessions }: SessionList): string {
  if (sessions.length === 0) return `No sessions. ${TRANSCRIPT_LOCATION_HINT}`;
  const rows = sessions.map((session) => [
    session.id,
    session.agent,
    session.model ?? "-",
    formatContextSize(session),
    formatCacheState(session),
    formatResumeCost(session.coldReturn),
    session.taskId ? `${session.state} (${session.taskId})` : session.state,
    formatLocalTime(session.lastActiveAt),
    session.cwd ?? "-",
  ]);
  return formatTable(
    ["session", "agent", "model", ">context", "cache", ">cold return", "state", "last active", "project"],
    rows,
  );
}

export function renderSessionWaitStatus(session: Session): string {
  const { wait } = session;
  return formatNameValueLines([
    ["session", `${session.id} (${session.state})`],
    ["context", formatContextSize(session)],
    ["cache", formatCacheState(session)],
    ["return", `${formatResumeCost(session.warmReturn)} warm, ${formatResumeCost(session.coldReturn)} cold`],
    ["so far", wait && `${formatCount(wait.pings, "ping")}, costing ${formatInteger(wait.pingCost)}`],
    [
      "next ping",
      wait &&
        `${wait.pingDueAt === null ? "none" : wait.advice === "ping" ? "now" : formatClockTime(wait.pingDueAt)} (${wait.reason})`,
    ],
  ]);
}
