// Bundles the command and the library into dist/. Few files start fast, and what a run does not need is
// split off and loaded on use.
import { chmodSync, cpSync, rmSync } from "node:fs";
import { build, type Plugin } from "esbuild";

/** zod's messages in other languages are half of its size, and tree shaking cannot drop them. */
const englishOnly: Plugin = {
  name: "english-only",
  setup(bundle) {
    const contents = 'export { default as en } from "./en.js";';
    bundle.onLoad({ filter: /zod\/v4\/locales\/index\.js$/ }, () => ({ contents }));
  },
};

rmSync("dist", { recursive: true, force: true });

await build({
  entryPoints: {
    cli: "engine/cli/main.ts",
    index: "engine/index.ts",
    model: "model/index.ts",
    laws: "laws/index.ts",
    "audit-thread": "engine/audit/thread/main.ts",
    "copy-thread": "engine/workspace/copies/copy-thread.ts",
    hooks: "engine/user-modules/hooks.ts",
  },
  outdir: "dist",
  bundle: true,
  splitting: true,
  format: "esm",
  platform: "node",
  target: "node20",
  mainFields: ["module", "main"],
  // These bring files of their own, or are large and seldom needed.
  external: [
    "better-sqlite3",
    "koffi",
    "tsx",
    "esbuild",
    "fast-check",
    "http-proxy-agent",
    "https-proxy-agent",
    "@modelcontextprotocol/sdk",
    "@vscode/ripgrep",
    "@vscode/tree-sitter-wasm",
    "undici",
    "pg",
    "pg-boss",
    "ajv",
    "ajv-formats",
  ],
  // Bundled CommonJS still requires Node's own modules.
  banner: {
    js: 'import { createRequire as __require_from } from "node:module"; const require = __require_from(import.meta.url);',
  },
  plugins: [englishOnly],
  minifyWhitespace: true,
  minifySyntax: true,
  lineLimit: 500,
  logLevel: "warning",
});

// The script and the style of `replay --html`, which copies them into each report.
await build({
  entryPoints: ["engine/audit/page/browser/main.ts", "engine/audit/page/browser/style.css"],
  outdir: "dist/page",
  bundle: true,
  format: "iife",
  target: "es2022",
  logLevel: "warning",
});

// The kernel's runtime, which the host sends to Python as source.
cpSync("engine/kernel/python/lawful_kernel", "dist/python/lawful_kernel", {
  recursive: true,
  filter: (file) => !file.endsWith("__pycache__"),
});

chmodSync("dist/cli.js", 0o755);
