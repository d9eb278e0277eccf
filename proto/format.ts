import type { Backtest } from "./backtest.ts";
import type { RegimeChange } from "./regime.ts";
import type { Usage } from "./usage.ts";

/** Formats 63000 as "63k". */
export function formatCompact(value: number): string {
  if (value <= -0.5) return `-${formatCompact(-value)}`;
  if (value >= 999_500_000) return `${Number((value / 1e9).toPrecision(3))}G`;
  if (value >= 999_500) return `${Number((value / 1e6).toPrecision(3))}M`;
  if (value >= 9950) return `${Math.round(value / 1000)}k`;
  return value >= 999.5 ? `${Number((value / 1000).toFixed(1))}k` : String(Math.round(value));
}

export const formatInteger = (value: number): string => String(Math.round(value)).replace(/\B(?=(\d{3})+$)/g, ",");

export const formatRatio = (ratio: number): string =>
  `x${Number(ratio < 0.1 ? ratio.toPrecision(2) : ratio.toFixed(2))}`;

export const formatCount = (count: number, noun: string): string =>
  `${formatInteger(count)} ${noun}${count === 1 ? "" : "s"}`;

export const formatPercent = (share: number): string => `${(100 * share).toFixed(1).replace("-0.0", "0.0")}%`;

const CHANGES = {
  model: "model",
  version: "CLI version",
  settings: "reckon's setting",
  configuration: "edited:",
  mark: "marked:",
};

export const describeRegimeChange = ({ kind, what }: Pick<RegimeChange, "kind" | "what">): string =>
  `${CHANGES[kind]} ${what}`;

/** Labels and paths are users' text: no control or direction character in them may reach a terminal. */
export const sanitizeText = (text: string): string =>
  text.replace(/[\p{Cc}\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu, "\ufffd");

export function formatUsd(usd: number | null): string {
  if (usd === null) return "unpriced";
  if (usd < 0) return `-${formatUsd(-usd)}`;
  return `$${usd.toFixed(usd > 0 && usd < 0.1 ? 4 : 2).replace(/\B(?=(\d{3})+\.)/g, ",")}`;
}

export const formatListPrice = ({ usd, unpriced }: Usage): string =>
  unpriced?.restUsd ? `${formatUsd(unpriced.restUsd)} + unpriced` : formatUsd(usd);

/** Local time, to the minute. */
export function formatLocalTime(iso: string): string {
  const at = new Date(iso);
  return new Date(at.getTime() - at.getTimezoneOffset() * 60_000).toISOString().slice(0, 16).replace("T", " ");
}

export const TOKEN_KINDS = [
  ["input", "input"],
  ["cacheRead", "cache read"],
  ["cacheWrite5m", "write 5m"],
  ["cacheWrite1h", "write 1h"],
  ["output", "output"],
] as const;

/** Milliseconds as m:ss. */
export function formatCountdown(ms: number): string {
  const seconds = Math.ceil(ms / 1000);
  return `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;
}

/** The dollars of the requests that have a price. */
export const getPricedUsd = ({ usd, unpriced }: Pick<Usage, "usd" | "unpriced">): number =>
  usd ?? unpriced?.restUsd ?? 0;

const quoteShellWord = (word: string) => (/^[\w./:+-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

/** An instruction that ends in the command that sets the price of each of `models`. */
export function formatSetPriceHint(models: string[]): string {
  const prices = Object.fromEntries(models.map((model) => [model, { input: 3, output: 15 }]));
  const command = `reckon settings ${quoteShellWord(`prices=${JSON.stringify(prices)}`)}`;
  return `To set a price, replace 3 and 15 with dollars per million tokens in: ${command}`;
}

/** Options as they are typed in a shell, each after a space. */
export function formatCommandLineOptions(options: Record<string, string | undefined>): string {
  return Object.entries(options)
    .map(([name, value]) => (value === undefined ? "" : ` --${name} ${quoteShellWord(value)}`))
    .join("");
}

/** A tool call, as far as it is stored: `Bash: sed src/a.ts`. */
export function describeToolCall({
  tool,
  program,
  path,
}: {
  tool: string;
  program: string | null;
  path: string | null;
}): string {
  const detail = [program, path].filter(Boolean).join(" ");
  return detail ? `${tool}: ${detail}` : tool;
}

export function formatDuration(ms: number): string {
  const minutes = Math.round(Math.abs(ms) / 60_000);
  return minutes < 120
    ? `${minutes} min`
    : minutes < 48 * 60
      ? `${Math.round(minutes / 60)} h`
      : `${Math.round(minutes / 1440)} days`;
}

export const formatWindowLength = (minutes: number): string =>
  minutes % 1440 === 0 ? `${minutes / 1440}d` : minutes % 60 === 0 ? `${minutes / 60}h` : `${minutes}m`;

export function getRoutingPolicyLabel(
  policy: Backtest["modelled"]["policies"][number]["policy"],
  threshold: number,
): string {
  const names = {
    actual: "what you did",
    alwaysAppend: "always append",
    alwaysFresh: "always fresh",
    threshold: `fresh past ${formatCompact(threshold)}`,
    thresholdOrUnrelated: `fresh past ${formatCompact(threshold)} or if unrelated`,
    raw: "raw formula",
    ratio: "ratio",
    lookahead: "look-ahead",
    hindsight: "best in hindsight",
  };
  return names[policy];
}
