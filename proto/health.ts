import { type Static, Type } from "@sinclair/typebox";
import { Count, IsoTime, Nullable, OneOf, StrictObject } from "./fields.ts";

export const ImportProgress = StrictObject({ files: Count(), bytes: Count(), bytesRead: Count() });
export type ImportProgress = Static<typeof ImportProgress>;

export const Health = StrictObject({
  status: OneOf(["importing", "ready"]),
  url: Nullable(Type.String(), "The TCP address; null when no daemon runs"),
  version: Type.String(),
  synthetic: Type.Boolean({ description: "This is the demo, and all its data is generated" }),
  import: Nullable(ImportProgress),
  folders: Type.Array(Type.String(), { description: "Where transcripts are looked for" }),
  transcripts: Count("Files being tailed"),
  damagedLines: Count(),
  damagedUsageLines: Count("Damaged lines that may have contained a request"),
  damaged: Type.Array(StrictObject({ path: Type.String(), lines: Count() }), {
    description: "The 20 files with the most damaged lines",
  }),
  unknownFormats: Type.Array(StrictObject({ path: Type.String(), why: Type.String() }), {
    description: "Up to 20 files whose totals may be too low",
  }),
  unreadable: Type.Array(StrictObject({ path: Type.String(), why: Type.String() }), { description: "Up to 20 files" }),
  watchError: Nullable(Type.String(), "Why a directory cannot be watched, such as ENOSPC"),
  settingsErrors: Type.Array(Type.String(), { description: "Why settings.json was rejected, by field" }),
  tuningError: Nullable(Type.String(), "Why a step of tuning could not be written"),
  pricesDownloadedAt: Nullable(IsoTime, "null while only the bundled prices are in use"),
});
export type Health = Static<typeof Health>;

export const SilentTranscripts = StrictObject({
  checked: Count("Transcripts of 64 KB or more that were written in the last 30 days"),
  silent: Count("Checked transcripts in which no request was found"),
  latest: Type.Array(StrictObject({ path: Type.String(), writtenAt: IsoTime }), { description: "Up to 20 of them" }),
});
export type SilentTranscripts = Static<typeof SilentTranscripts>;
