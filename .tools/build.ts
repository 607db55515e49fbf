// Bundles the command and the library into dist/. Few files start fast, and what a run does not need is
// split off and loaded on use.
import { chmodSync, rmSync } from "node:fs";
import { build } from "esbuild";

rmSync("dist", { recursive: true, force: true });

await build({
  entryPoints: {
    cli: "engine/cli/main.ts",
    index: "engine/index.ts",
    model: "model/index.ts",
    hooks: "engine/user-modules/hooks.ts",
  },
  outdir: "dist",
  bundle: true,
  splitting: true,
  format: "esm",
  platform: "node",
  target: "node20",
  mainFields: ["module", "main"],
  external: ["better-sqlite3", "tsx", "http-proxy-agent", "https-proxy-agent"],
  // Bundled CommonJS still requires Node's own modules.
  banner: {
    js: 'import { createRequire as __require_from } from "node:module"; const require = __require_from(import.meta.url);',
  },
  logLevel: "warning",
});

chmodSync("dist/cli.js", 0o755);
