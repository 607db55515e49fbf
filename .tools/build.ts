// Bundles the command and the library into dist/. Few files start fast, and what a run does not need is
// split off and loaded on use.
import { hash } from "node:crypto";
import { chmodSync, cpSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import path from "node:path";
import { type BuildOptions, build, type Metafile, type Plugin } from "esbuild";
import { bundledPackages, licenseNotices } from "./licenses.ts";
import { leanPriceList } from "./price-list.ts";

/**
 * Modules that dist/runner.cjs loads from their ES bundle on first use, and does not contain. Each brings its own copy
 * of whatever it imports, so it must share no state and no class with its callers.
 */
const OUTSIDE_RUNNER = {
  // A script that V8 loads from its code cache cannot use import().
  "native-import": "engine/base/user-modules/native-import.ts",
  // These are large, and few runs need them.
  "web-html": "engine/features/web/html.ts",
  changes: "engine/session/changes/library.ts",
  tracing: "engine/features/tracing/index.ts",
  "command-patterns": "engine/base/shell/patterns.ts",
  "policy-engine": "engine/features/policies/index.ts",
  skills: "engine/features/skills/index.ts",
  "mcp-sdk": "engine/features/mcp/sdk.ts",
};

/** zod's messages in other languages are half of its size, and tree shaking cannot drop them. */
const englishOnly: Plugin = {
  name: "english-only",
  setup(esbuild) {
    const contents = 'export { default as en } from "./en.js";';
    esbuild.onLoad({ filter: /zod\/v4\/locales\/index\.js$/ }, () => ({ contents }));
  },
};

/**
 * The MCP SDK's client and server each carry a copy of ajv, to check JSON Schemas. The engine gives them none to check:
 * its own tools have zod's schemas, and it passes on a server's results as they are.
 */
const mcpWithoutAjv: Plugin = {
  name: "mcp-without-ajv",
  setup(esbuild) {
    const contents = `export { default as process } from "node:process";
      export const CORS_IS_POSSIBLE = false;
      export class DefaultJsonSchemaValidator {
        getValidator() { throw new Error("the MCP SDK is bundled without a JSON Schema validator"); }
      }`;
    esbuild.onLoad({ filter: /@modelcontextprotocol\/\w+\/dist\/shimsNode\.mjs$/ }, () => ({ contents }));
  },
};

/** Leaves out OUTSIDE_RUNNER, and the other commands, each of which engine/apps/cli/ loads on demand. */
const runOnly: Plugin = {
  name: "run-only",
  setup(esbuild) {
    const bundleNames = new Map(
      Object.entries(OUTSIDE_RUNNER).map(([name, file]) => [path.resolve(file), name]),
    );
    esbuild.onResolve({ filter: /^\./ }, ({ path: specifier, kind, importer, resolveDir }) => {
      const name = bundleNames.get(path.resolve(resolveDir, specifier));
      if (name !== undefined) return { path: `./${name}.js`, external: true };
      const isCommand = kind === "dynamic-import" && importer.startsWith(`${process.cwd()}/engine/apps/cli/`);
      return isCommand ? { path: specifier, external: true } : null;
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
    "sharp",
    "tsx",
    "esbuild",
    "fast-check",
    "http-proxy-agent",
    "https-proxy-agent",
    "@vscode/ripgrep",
    "@vscode/tree-sitter-wasm",
    "undici",
    "pg",
    "pg-boss",
    "ajv",
    "ajv-formats",
    "turndown",
    "yaml",
  ],
  minifyWhitespace: true,
  minifySyntax: true,
  lineLimit: 500,
  logLevel: "warning",
} satisfies BuildOptions;

const metafiles: Metafile[] = [];

/** Every bundle is built through this, so that none is missing from the license notices. */
async function bundle(options: BuildOptions) {
  const result = await build({ ...options, metafile: true });
  metafiles.push(result.metafile);
  return result;
}

rmSync("dist", { recursive: true, force: true });

const modules = await bundle({
  ...FOR_NODE,
  entryPoints: {
    cli: "engine/apps/cli/main.ts",
    index: "engine/index.ts",
    model: "model/index.ts",
    laws: "laws/index.ts",
    policies: "laws/ready-made/index.ts",
    "audit-thread": "engine/audit/thread/main.ts",
    "copy-thread": "engine/features/subagents/copies/copy-thread.ts",
    hooks: "engine/base/user-modules/hooks.ts",
    ...OUTSIDE_RUNNER,
  },
  outdir: "dist",
  splitting: true,
  // The script of `run`, below, keeps its names for stack traces.
  minifyIdentifiers: true,
  format: "esm",
  plugins: [englishOnly, leanPriceList, mcpWithoutAjv],
});

// Bundled CommonJS still requires Node's own modules, through one helper of esbuild's.
const REQUIRE =
  'import { createRequire as __require_from } from "node:module"; const require = __require_from(import.meta.url);';
for (const file of Object.keys(modules.metafile.outputs)) {
  const code = readFileSync(file, "utf8");
  if (code.includes("Dynamic require of")) writeFileSync(file, `${REQUIRE}\n${code}`);
}

// What engine/apps/cli/run-bundle.ts loads: a function of the module, of `require` and of the URL of dist/cli.js.
const { outputFiles } = await bundle({
  ...FOR_NODE,
  entryPoints: ["engine/apps/cli/command.ts"],
  write: false,
  format: "cjs",
  supported: { "dynamic-import": false },
  define: { "import.meta.url": "__url" },
  banner: { js: '(function (module, require, __url) { "use strict";' },
  footer: { js: "})" },
  plugins: [englishOnly, leanPriceList, runOnly],
});
const runner = (outputFiles?.[0]?.text ?? "").replace(/[^\0-\x7f]/g, escaped);
writeFileSync("dist/runner.cjs", `${runner}// ${hash("sha256", runner).slice(0, 16)}\n`);

// The first process of a sandbox. It is a small file of its own, since a session's first command waits for its start.
await bundle({
  ...FOR_NODE,
  entryPoints: ["engine/adapters/sandbox/helper/main.ts"],
  outfile: "dist/sandbox-helper.cjs",
  format: "cjs",
  define: { "import.meta.url": "__filename" },
});

// The script and the style of `replay --html`, which copies them into each report, and those of the console.
await bundle({
  entryPoints: ["engine/audit/page/browser/report", "engine/apps/console/browser/console"].flatMap((name) => [
    `${name}.tsx`,
    `${name}.css`,
  ]),
  entryNames: "[name]",
  outdir: "dist/page",
  bundle: true,
  format: "iife",
  target: "es2022",
  minify: true,
  lineLimit: FOR_NODE.lineLimit,
  // A report is passed on without the package's file of notices.
  banner: { js: `/* This includes Preact.\n\n${readFileSync("node_modules/preact/LICENSE", "utf8")}*/` },
  logLevel: "warning",
});

// The kernel's runtime, which the host sends to Python as source.
cpSync("engine/features/python/runtime/lawful_kernel", "dist/runtime/lawful_kernel", {
  recursive: true,
  filter: (file) => !file.endsWith("__pycache__"),
});

writeFileSync("dist/THIRD-PARTY-LICENSES.txt", licenseNotices(bundledPackages(metafiles)));

chmodSync("dist/cli.js", 0o755);
