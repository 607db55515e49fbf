// Turns a file of policies, with all that it imports, into one script. A session keeps that script, so later edits of
// the file do not reach it.
import { existsSync, realpathSync, statSync } from "node:fs";
import { createRequire, isBuiltin } from "node:module";
import path from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { compileFunction } from "node:vm";
import type { BuildFailure, Plugin } from "esbuild";
import { messageOf } from "../../base/errors.ts";
import { packageUrl } from "../../base/package.ts";
import { oneLine } from "../../base/text.ts";

const MAX_SCRIPT_BYTES = 4 * 2 ** 20;

/** Left out of the script, since whichever release runs it has them. */
const PROVIDED: Record<string, () => Promise<unknown>> = {
  lawful: () => import(packageUrl("dist/index.js").href),
  "lawful/laws": () => import(packageUrl("dist/laws.js").href),
  "lawful/model": () => import(packageUrl("dist/model.js").href),
  zod: () => import("zod"),
};

/** The ready-made policies go into the script, so that an upgrade does not change those of a stored session. */
const READY_MADE = "laws/ready-made/index.ts";

export interface PolicySource {
  path: string;
  script: string;
  /** The user's files that it was made from. */
  inputs: string[];
}

const ourPackages: Plugin = {
  name: "our-packages",
  setup(esbuild) {
    esbuild.onResolve({ filter: /^lawful\/policies$/ }, () => ({
      path: fileURLToPath(packageUrl(READY_MADE)),
    }));
    esbuild.onResolve({ filter: /^(lawful(\/laws|\/model)?|zod)$/ }, ({ path }) => ({
      path,
      external: true,
    }));
  },
};

function firstProblem(error: unknown): string {
  const [first] = (error as Partial<BuildFailure>).errors ?? [];
  if (first === undefined) return messageOf(error);
  const text = first.text.startsWith("Top-level await")
    ? "a file of policies cannot use await at its top level"
    : first.text;
  return first.location ? `${first.location.file}:${first.location.line}: ${text}` : text;
}

function cannotLoad(file: string, problem: string): Error {
  return new Error(`${file} cannot be loaded (${oneLine(problem)}); correct it and try again`);
}

export async function readSource(file: string): Promise<PolicySource> {
  if (!existsSync(file)) throw new Error(`${file} does not exist; check the path`);
  if (!statSync(file).isFile()) throw new Error(`${file} is not a file; name a .ts, .js or .mjs file`);
  const folder = realpathSync(path.dirname(file));
  const { build } = await import("esbuild");
  const { outputFiles, metafile } = await build({
    entryPoints: [file],
    absWorkingDir: folder,
    bundle: true,
    write: false,
    metafile: true,
    platform: "node",
    format: "cjs",
    target: "node20",
    // A tsconfig.json in the project could redirect an import.
    tsconfigRaw: {},
    define: { "import.meta.url": JSON.stringify(pathToFileURL(file).href) },
    logLevel: "silent",
    plugins: [ourPackages],
  }).catch((error: unknown) => {
    throw cannotLoad(file, firstProblem(error));
  });
  const script = outputFiles[0]?.text ?? "";
  if (script.length > MAX_SCRIPT_BYTES)
    throw new Error(
      `${file} comes to more than 4 MiB with what it imports, which each session would keep; import less`,
    );
  const shipped = ["laws/", "model/"].map((name) => fileURLToPath(packageUrl(name)));
  const inputs = Object.keys(metafile.inputs)
    .map((input) => path.resolve(folder, input))
    .filter((input) => !shipped.some((prefix) => input.startsWith(prefix)));
  return { path: file, script, inputs };
}

/** Runs the script, and returns what it exports. */
export async function runSource({ path: file, script }: PolicySource): Promise<Record<string, unknown>> {
  const provided = new Map<string, unknown>();
  for (const [name, load] of Object.entries(PROVIDED))
    if (script.includes(`require("${name}")`)) provided.set(name, await load());
  const requireKept = (name: string): unknown => {
    if (provided.has(name)) return provided.get(name);
    if (isBuiltin(name)) return createRequire(import.meta.url)(name);
    throw new Error(`${name} is loaded by a name that is computed; import it instead`);
  };
  const module = { exports: {} };
  try {
    const run = compileFunction(`"use strict";${script}`, ["module", "exports", "require"], {
      filename: file,
    });
    run(module, module.exports, requireKept);
  } catch (error) {
    throw cannotLoad(file, messageOf(error));
  }
  return module.exports;
}
