import { writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { type BuildOptions, build, type Plugin } from "esbuild";
import { catalogue } from "../daemon/pricing/catalogue.ts";

// The command is one CommonJS bundle, because Node's module loader takes longer than most commands' work. Large
// libraries stay outside it, and load when a command first needs them.
const SERVER_LIBRARIES = ["chokidar", "fastify", "pino", "prom-client", "undici", "write-file-atomic"];
const PARSER_LIBRARIES = ["acorn", "csv-stringify", "markdown-it", "minisearch", "unbash"];

const LMDB_LOADER = resolve("client/cli/lmdb.cjs");

/** The compile cache applies only to modules that are loaded after it is enabled, hence this separate entry point. */
const buildLauncher = (bundleName: string) => `#!/usr/bin/env node
require("node:module").enableCompileCache();
require("./${bundleName}.cjs");
`;

const WORKERS = {
  import: "daemon/ingest/import/worker.ts",
  scan: "daemon/app/scans/worker.ts",
  verify: "daemon/store/verify-worker.ts",
};

const inlinePrices: Plugin = {
  name: "inline-prices",
  setup(bundler) {
    bundler.onLoad({ filter: /pricing.catalogue\.ts$/ }, () => ({
      contents: `export const catalogue = JSON.parse(${JSON.stringify(JSON.stringify(catalogue))});`,
    }));
  },
};

const redirectLmdb: Plugin = {
  name: "redirect-lmdb",
  setup(bundler) {
    bundler.onResolve({ filter: /lmdb(\.mjs)?$/ }, ({ importer }) =>
      importer === LMDB_LOADER ? { external: true } : { path: LMDB_LOADER },
    );
  },
};

const nodeOptions: BuildOptions = {
  outdir: "dist/bin",
  outExtension: { ".js": ".cjs" },
  bundle: true,
  plugins: [inlinePrices, redirectLmdb],
  minifyWhitespace: true,
  minifySyntax: true,
  lineLimit: 200,
  format: "cjs",
  platform: "node",
  target: "node26",
  supported: { "dynamic-import": false },
  define: { "import.meta.url": "moduleUrl" },
  banner: { js: '"use strict"; const moduleUrl = require("node:url").pathToFileURL(__filename).href;' },
};

await Promise.all([
  build({ ...nodeOptions, entryPoints: ["client/cli/main.ts"], external: [...SERVER_LIBRARIES, ...PARSER_LIBRARIES] }),
  build({ ...nodeOptions, entryPoints: WORKERS, external: SERVER_LIBRARIES }),
  build({
    entryPoints: ["app.tsx", "app.css", "index.html"].map((name) => `client/dashboard/${name}`),
    outdir: "dist/dashboard",
    bundle: true,
    minify: true,
    format: "esm",
    target: "es2023",
    loader: { ".html": "copy" },
  }),
]);
writeFileSync("dist/bin/lmdb.mjs", 'export * from "lmdb";\n');
writeFileSync("dist/bin/reckon.cjs", buildLauncher("main"), { mode: 0o755 });
for (const name of Object.keys(WORKERS)) writeFileSync(`dist/bin/${name}-worker.cjs`, buildLauncher(name));
