// Bundles the command and the library into dist/. Few files start fast, and what a run does not need is
// split off and loaded on use.
import { hash } from "node:crypto";
import { chmodSync, cpSync, rmSync, writeFileSync } from "node:fs";
import { type BuildOptions, build, type Plugin } from "esbuild";

/** zod's messages in other languages are half of its size, and tree shaking cannot drop them. */
const englishOnly: Plugin = {
  name: "english-only",
  setup(bundle) {
    const contents = 'export { default as en } from "./en.js";';
    bundle.onLoad({ filter: /zod\/v4\/locales\/index\.js$/ }, () => ({ contents }));
  },
};

/** Leaves out the other commands, each of which engine/apps/cli/ loads on demand. */
const runOnly: Plugin = {
  name: "run-only",
  setup(bundle) {
    bundle.onResolve({ filter: /^\./ }, ({ path, kind, importer }) => {
      if (path.endsWith("/native-import.ts")) return { path: "./native-import.js", external: true };
      // The HTML parser is large, and few runs need it.
      if (path === "./html.ts" && importer.endsWith("/web/page.ts"))
        return { path: "./web-html.js", external: true };
      return kind === "dynamic-import" && importer.startsWith(`${process.cwd()}/engine/apps/cli/`)
        ? { path, external: true }
        : null;
    });
  },
};

/** esbuild leaves other characters in regular expressions and comments. */
function escaped(character: string): string {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
}

const FOR_NODE = {
  bundle: true,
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
  minifyWhitespace: true,
  minifySyntax: true,
  lineLimit: 500,
  logLevel: "warning",
} satisfies BuildOptions;

rmSync("dist", { recursive: true, force: true });

await build({
  ...FOR_NODE,
  entryPoints: {
    cli: "engine/apps/cli/main.ts",
    index: "engine/index.ts",
    model: "model/index.ts",
    laws: "laws/index.ts",
    "audit-thread": "engine/audit/thread/main.ts",
    "copy-thread": "engine/features/subagents/copies/copy-thread.ts",
    "native-import": "engine/base/user-modules/native-import.ts",
    "web-html": "engine/features/web/html.ts",
    hooks: "engine/base/user-modules/hooks.ts",
  },
  outdir: "dist",
  splitting: true,
  format: "esm",
  // Bundled CommonJS still requires Node's own modules.
  banner: {
    js: 'import { createRequire as __require_from } from "node:module"; const require = __require_from(import.meta.url);',
  },
  plugins: [englishOnly],
});

// What engine/apps/cli/run-bundle.ts loads: a function of the module, of `require` and of the URL of dist/cli.js.
const { outputFiles } = await build({
  ...FOR_NODE,
  entryPoints: ["engine/apps/cli/command.ts"],
  write: false,
  format: "cjs",
  supported: { "dynamic-import": false },
  define: { "import.meta.url": "__url" },
  banner: { js: '(function (module, require, __url) { "use strict";' },
  footer: { js: "})" },
  plugins: [englishOnly, runOnly],
});
const runner = (outputFiles[0]?.text ?? "").replace(/[^\0-\x7f]/g, escaped);
writeFileSync("dist/runner.cjs", `${runner}// ${hash("sha256", runner).slice(0, 16)}\n`);

// The first process of a sandbox. It is a small file of its own, since a session's first command waits for its start.
await build({
  ...FOR_NODE,
  entryPoints: ["engine/adapters/sandbox/helper/main.ts"],
  outfile: "dist/sandbox-helper.cjs",
  format: "cjs",
  define: { "import.meta.url": "__filename" },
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
cpSync("engine/features/python/runtime/lawful_kernel", "dist/runtime/lawful_kernel", {
  recursive: true,
  filter: (file) => !file.endsWith("__pycache__"),
});

chmodSync("dist/cli.js", 0o755);
