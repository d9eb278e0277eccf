import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { createTestApplication } from "./application.ts";
import { appendToFile } from "./files.ts";

export const NOTES = {
  "refunds.md": "# Refunds\nA chargeback reverses the ledger entry. A chargeback is final.",
  "deploy.md": "# Deploying\nRoll out the canary first, then the whole fleet.",
  "es/facturas.md": "\ufeff# Facturación\r\nLa anulación de una factura necesita aprobación.",
  "zh/部署.md": "# 部署\n数据库迁移必须在发布之前完成。",
  "ledger.md": "# The ledger\nEvery entry is kept.",
  "secrets.md": "chargeback ledger canary",
  ".trash/old.md": "chargeback ledger canary",
};

export async function createNotesApplication() {
  const app = createTestApplication();
  const cwd = join(app.dir, "shop");
  const writeNote = (name) => join(cwd, "docs", name);
  for (const [name, text] of Object.entries(NOTES)) appendToFile(writeNote(name), text);
  symlinkSync("docs", join(cwd, "link"));
  await app.api.patchSettings({ noteFolders: ["link"], suggestNotes: true });
  return { app, cwd, note: writeNote };
}
