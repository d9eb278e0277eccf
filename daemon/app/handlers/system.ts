import { ReckonError } from "../../../proto/error.ts";
import type { Health } from "../../../proto/health.ts";
import { version } from "../../../proto/version.ts";
import { listRootsInUse } from "../../agents/transcript-finder.ts";
import { toIsoStringOrNull } from "../../base/clock.ts";
import { sumBy } from "../../base/statistics.ts";
import { findTranscriptsWithoutUsage } from "../../reports/silent-transcripts.ts";
import type { Application } from "../application.ts";
import type { Handlers, ServerInfo } from "./types.ts";

const MAX_LISTED_FILES = 20;

export function createSystemHandlers(application: Application, server: ServerInfo | undefined) {
  const { getContext, store, settings } = application;
  return {
    health: () => getHealth(application, server),
    silent: () => findTranscriptsWithoutUsage(getContext(), application.finder),
    link() {
      if (!server) throw new ReckonError("conflict", "only a running daemon has a dashboard");
      return { url: server.createSignInUrl() };
    },
    settings: () => settings.current,
    patchSettings(patch) {
      store.transaction(() => settings.applyPatch(patch));
      settings.reload();
      return settings.current;
    },
  } satisfies Partial<Handlers>;
}

function getHealth(
  { store, settings, prices, finder, tailer, tuner }: Application,
  server: ServerInfo | undefined,
): Health {
  const damagedFiles = store.cursors.listDamagedFiles().sort((a, b) => b.lines - a.lines);
  return {
    status: tailer.importing ? "importing" : "ready",
    url: server?.getUrl() ?? null,
    version,
    synthetic: store.metadata.get("synthetic") ?? false,
    import: tailer.progress,
    folders: listRootsInUse(finder.roots).map(({ root }) => root),
    transcripts: store.cursors.count(),
    damagedLines: sumBy(damagedFiles, ({ lines }) => lines),
    damagedUsageLines: sumBy(damagedFiles, ({ usageGaps }) => usageGaps?.length ?? 0),
    damaged: damagedFiles
      .filter(({ lines }) => lines > 0)
      .slice(0, MAX_LISTED_FILES)
      .map(({ path, lines }) => ({ path, lines })),
    unknownFormats: damagedFiles
      .flatMap(({ path, formatWarning: why }) => (why ? { path, why } : []))
      .slice(0, MAX_LISTED_FILES),
    unreadable: store.cursors
      .listUnreadable()
      .filter(({ path }) => finder.isInsideAnyRoot(path))
      .slice(0, MAX_LISTED_FILES),
    watchError: server?.getWatchError() ?? null,
    settingsErrors: settings.errors,
    tuningError: tuner.lastError,
    pricesDownloadedAt: toIsoStringOrNull(prices.downloadedAt),
  };
}
