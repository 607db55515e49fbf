// Loads law files. One text of each module is both parsed for the prover and run, so the two cannot differ.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import path from "node:path";
import { pathToFileURL } from "node:url";
import { compileFunction } from "node:vm";
import { type BuildFailure, build, type Plugin } from "esbuild";
import { Constants, REPORT_FUNCTION, withReports } from "./constants.ts";
import { Module } from "./modules.ts";
import { shownPath } from "./outside.ts";

/** A file cannot be read, does not compile, or throws as it loads. */
export class LoadError extends Error {}

export interface Program {
  /** The package's folder. */
  root: string;
  constants: Constants;
  files: { module: Module; exports: Record<string, unknown> }[];
}

export const SHIPPED_SOURCES = {
  "lawful/laws": "laws/index.ts",
  "lawful/model": "model/index.ts",
  "lawful/policies": "laws/ready-made/index.ts",
};
export const SHIPPED_PACKAGES = /^(zod|ts-pattern|xstate)(\/|$)/;

const RESOLVING = Symbol("resolving");

export function readSource(file: string): string {
  const bytes = readFileSync(file);
  return new TextDecoder(bytes[0] === 0xff && bytes[1] === 0xfe ? "utf-16le" : "utf-8").decode(bytes);
}

class Sources {
  readonly modules = new Map<string, Module>();
  readonly #links = new Map<string, string>();
  readonly #root: string;
  readonly #replaced: ReadonlyMap<string, string>;

  constructor(root: string, replaced: ReadonlyMap<string, string>) {
    this.#root = root;
    this.#replaced = replaced;
  }

  /** Other packages are run but not read. This one's rules are, even where it is installed. */
  #isRead(file: string): boolean {
    const inner = file.startsWith(this.#root + path.sep) ? file.slice(this.#root.length) : file;
    return !inner.split(path.sep).includes("node_modules");
  }

  #load(file: string): string {
    const link = (specifier: string): Module | undefined =>
      this.modules.get(this.#links.get(`${file} ${specifier}`) ?? "");
    const module = new Module(file, this.#replaced.get(file) ?? readSource(file), link);
    this.modules.set(file, module);
    return withReports(module);
  }

  readonly plugin: Plugin = {
    name: "sources",
    setup: (bundle) => {
      bundle.onResolve(
        { filter: /./ },
        async ({ path: specifier, importer, resolveDir, kind, pluginData }) => {
          if (pluginData === RESOLVING) return null;
          if (SHIPPED_PACKAGES.test(specifier)) return { path: specifier, external: true };
          const shipped = Object.entries(SHIPPED_SOURCES).find(([name]) => name === specifier)?.[1];
          const target = shipped === undefined ? specifier : path.join(this.#root, shipped);
          const resolved = await bundle.resolve(target, { resolveDir, kind, pluginData: RESOLVING });
          this.#links.set(`${importer} ${specifier}`, resolved.path);
          return { ...resolved, sideEffects: true };
        },
      );
      bundle.onLoad({ filter: /\.m?[jt]s$/ }, ({ path: file }) =>
        this.#isRead(file) ? { contents: this.#load(file), loader: file.endsWith("js") ? "js" : "ts" } : null,
      );
    },
  };
}

function describeFailure({ errors: [error], message }: BuildFailure): string {
  if (error === undefined) return message;
  const place = error.location && `${shownPath(path.resolve(error.location.file))}:${error.location.line}: `;
  return `${place ?? ""}${error.text}`;
}

/** `files` are real, absolute paths. A text in `replaced` stands in for the file of that path. */
export async function loadProgram(
  root: string,
  files: string[],
  replaced = new Map<string, string>(),
): Promise<Program> {
  const sources = new Sources(root, replaced);
  const contents = `module.exports = [${files.map((file) => `() => require(${JSON.stringify(file)})`)}];`;
  const { outputFiles } = await build({
    stdin: { contents, resolveDir: root },
    bundle: true,
    write: false,
    format: "cjs",
    platform: "node",
    tsconfigRaw: "{}",
    banner: { js: '"use strict";' },
    logLevel: "silent",
    plugins: [sources.plugin],
  }).catch((failure: BuildFailure) => {
    throw new LoadError(describeFailure(failure));
  });

  const constants = new Constants();
  const bundle = { exports: [] as (() => Record<string, unknown>)[] };
  const require = createRequire(pathToFileURL(path.join(root, "package.json")));
  compileFunction(outputFiles[0]?.text ?? "", ["module", "require", REPORT_FUNCTION])(
    bundle,
    require,
    constants.report,
  );

  const loaded = files.map((file, index) => {
    const module = sources.modules.get(file);
    if (module === undefined)
      throw new LoadError(`${shownPath(file)} is not a .ts or .js file outside node_modules`);
    try {
      return { module, exports: bundle.exports[index]?.() ?? {} };
    } catch (error) {
      throw new LoadError(
        `${shownPath(file)} throws as it loads: ${error instanceof Error ? error.message : error}`,
      );
    }
  });
  return { root, constants, files: loaded };
}
