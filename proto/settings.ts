import { type Static, Type } from "@sinclair/typebox";
import { Name, OneOf, Path, StrictObject } from "./fields.ts";

const PerMillion = Type.Number({ minimum: 0, maximum: 100_000, description: "USD per million tokens" });

export const PriceOverride = StrictObject({
  input: PerMillion,
  cacheRead: Type.Optional(PerMillion),
  cacheWrite5m: Type.Optional(PerMillion),
  cacheWrite1h: Type.Optional(PerMillion),
  output: Type.Optional(PerMillion),
});
export type PriceOverride = Static<typeof PriceOverride>;

const TokenCount = (minimum: number, description: string) =>
  Type.Integer({ minimum, maximum: 10_000_000, description });

const BudgetUsd = (period: string) =>
  Type.Number({ minimum: 0, maximum: 1e9, description: `Dollars at list price for each ${period}; 0 is none` });

export const Settings = StrictObject({
  appendLimit: TokenCount(1000, "The context size, in tokens, at which a session takes no more tasks"),
  handoffLimit: TokenCount(
    1000,
    "The context size, in tokens, at which a running task should hand off; never below appendLimit",
  ),
  keepWarmLead: Type.Number({ minimum: 1, maximum: 3600, description: "Seconds before expiry that a ping is due" }),
  policy: OneOf(["lookahead", "ratio"], "The routing policy, used once 20 tasks or turns have been observed"),
  leaseMinutes: Type.Number({
    exclusiveMinimum: 0,
    maximum: 10_080,
    description: "Minutes of inactivity after which a task expires, or a turn with no end marker is over",
  }),
  guessRequests: Type.Number({ minimum: 1, maximum: 10_000, description: "The raw formula's N: requests in a task" }),
  guessStartTokens: TokenCount(1, "The raw formula's S: a fresh session's context"),
  guessNoteTokens: TokenCount(0, "The raw formula's H: the handoff note"),
  autoTune: Type.Boolean({ description: "Run the tuning review on its schedule" }),
  tuneSchedule: Name("When the tuning review runs, as a cron expression"),
  tuneTimeZone: Type.String({ maxLength: 64, description: "An IANA zone for the schedule; empty for the local one" }),
  briefTemplates: Type.Record(
    Type.String(),
    Type.Record(Type.String(), Type.Array(Path("A file"), { maxItems: 1000 })),
    {
      description: "Files that belong in every brief, by project and lane; a route returns them as briefTemplate",
    },
  ),
  dailyBudgetUsd: BudgetUsd("day"),
  weeklyBudgetUsd: BudgetUsd("week, from Monday"),
  monthlyBudgetUsd: BudgetUsd("calendar month"),
  holdAboveUsd: Type.Number({
    minimum: 0,
    maximum: 1000,
    description: "The plugin holds a prompt once if its cold session costs this much more than a fresh one; 0 is off",
  }),
  rereadGuard: Type.Boolean({ description: "The plugin denies a second whole read of an unchanged file" }),
  noteFolders: Type.Array(Path("A directory: absolute, or relative to each project"), {
    maxItems: 50,
    description: "Where Markdown notes are kept",
  }),
  suggestNotes: Type.Boolean({ description: "The plugin suggests notes with each prompt" }),
  secretPatterns: Type.Array(Name("A glob"), {
    maxItems: 200,
    description: "Additional files whose names are never stored",
  }),
  regimePaths: Type.Array(Path("A file or directory: absolute, or relative to each project"), {
    maxItems: 50,
    description: "Additional configuration files whose change starts a new regime",
  }),
  prices: Type.Record(Type.String(), PriceOverride, { maxProperties: 500, description: "Your own prices, by model" }),
});
export type Settings = Static<typeof Settings>;

export const defaultSettings: Settings = {
  appendLimit: 120_000,
  handoffLimit: 250_000,
  keepWarmLead: 60,
  policy: "lookahead",
  leaseMinutes: 30,
  guessRequests: 20,
  guessStartTokens: 20_000,
  guessNoteTokens: 4000,
  autoTune: true,
  tuneSchedule: "0 4 * * 1",
  tuneTimeZone: "",
  briefTemplates: {},
  dailyBudgetUsd: 0,
  weeklyBudgetUsd: 0,
  monthlyBudgetUsd: 0,
  holdAboveUsd: 0,
  rereadGuard: false,
  noteFolders: [],
  suggestNotes: false,
  secretPatterns: [],
  regimePaths: [],
  prices: {},
};

/** What `settings.json` holds: only the settings that differ from their defaults need be there. */
export const SettingsFile = Type.Partial(Settings);
export type SettingsFile = Static<typeof SettingsFile>;

/** A JSON merge patch: `null` restores a default or drops a price. The merged result is what gets checked. */
export const SettingsPatch = Type.Unsafe<
  { [K in Exclude<keyof Settings, "prices">]?: Settings[K] | null } & {
    prices?: Record<string, Partial<PriceOverride> | null> | null;
  }
>(
  StrictObject(
    Object.fromEntries(Object.keys(Settings.properties).map((name) => [name, Type.Optional(Type.Unknown())])),
  ),
);
export type SettingsPatch = Static<typeof SettingsPatch>;
