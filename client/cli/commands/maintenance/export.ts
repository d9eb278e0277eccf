import { hostname } from "node:os";
import { pipeline } from "node:stream/promises";
import { openLocalBackend } from "../../../../daemon/index.ts";
import { connectToDaemonOrStore } from "../../connect.ts";
import { formatCsv } from "../../output/csv.ts";
import { formatJson } from "../../output/text.ts";
import { printHealthWarnings } from "../../run-command.ts";

interface ExportOptions {
  format: "ndjson" | "csv";
  host?: string;
  since?: string;
  until?: string;
  source?: string;
}

export async function exportRowsToStdout(kind: "tasks" | "requests", options: ExportOptions): Promise<void> {
  const { format, host = hostname(), since, until, source } = options;
  await using resources = new AsyncDisposableStack();
  const connection = await connectToDaemonOrStore();
  resources.defer(async () => connection.close());
  await connection.waitForImport();
  // No endpoint streams rows, but any process may read the store beside the daemon.
  const backend = connection.backend ?? resources.use(await openLocalBackend({ env: process.env }));
  if (!connection.backend) await backend.importTranscripts(() => {});
  const { columns, batches } = backend.exportRows(kind, { since, until, source, host });
  function* formatBatches(): Generator<string> {
    if (format === "csv") yield `${columns.join()}\n`;
    for (const batch of batches)
      yield format === "csv"
        ? formatCsv(batch, columns)
        : batch.map((row) => `${formatJson(row, 0, [...columns])}\n`).join("");
  }
  await pipeline(formatBatches, process.stdout, { end: false });
  printHealthWarnings(await connection.api.health(), true);
}
