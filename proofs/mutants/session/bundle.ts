// Compiles every mutant of model/session/ into one script, in which a switch chooses among them.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import path from "node:path";
import { compileFunction } from "node:vm";
import { build, type Plugin } from "esbuild";
import { sourceFilesIn } from "../../prover/subjects.ts";
import { type Mutant, mutantsOf } from "../mutate.ts";
import type { Runs } from "./runs.ts";
import { Switch } from "./switch.ts";

export interface SessionMutant extends Mutant {
  /** From model/session/. The id starts with it. */
  file: string;
  /** Its number for the switch, and that of the expression which it replaces. */
  index: number;
  place: number;
}

export interface Bundle {
  mutants: SessionMutant[];
  /** By the number of the place. */
  fileOfPlace: string[];
  /** The text of model/session/ and of the worlds, which tells whether examples are still good. */
  source: string;
  /** A new copy of the model, the worlds and the laws, loaded with this mutant on. */
  load(mutant: number): { runs: Runs; control: Switch };
}

/** `mutants` are in the order of the source, outer expressions first. */
function withSwitches(text: string, mutants: readonly SessionMutant[]): string {
  const pieces: string[] = [];
  const ends: number[] = [];
  let copied = 0;
  const copyTo = (offset: number): void => {
    for (let end = ends.at(-1); end !== undefined && end <= offset; end = ends.at(-1)) {
      pieces.push(text.slice(copied, end), "))");
      copied = end;
      ends.pop();
    }
    pieces.push(text.slice(copied, offset));
    copied = offset;
  };
  for (const [at, { index, place, start, end, replacement }] of mutants.entries()) {
    copyTo(start);
    if (mutants[at - 1]?.place !== place) pieces.push("(");
    pieces.push(`__switch.active === ${index} ? (__switch.count(), (${replacement})) : `);
    if (mutants[at + 1]?.place === place) continue;
    pieces.push(`__switch.note(${place}, `);
    ends.push(end);
  }
  copyTo(text.length);
  return pieces.join("");
}

function mutateSession(root: string) {
  const folder = path.join(root, "model/session");
  const mutants: SessionMutant[] = [];
  const fileOfPlace: string[] = [];
  const texts = new Map<string, string>();
  for (const file of sourceFilesIn(folder).filter((name) => !name.startsWith(`schema${path.sep}`))) {
    const text = readFileSync(path.join(folder, file), "utf8");
    const own = mutantsOf(file, text, "route").map((mutant, at, all) => {
      const earlier = all[at - 1];
      if (earlier?.start !== mutant.start || earlier.end !== mutant.end) fileOfPlace.push(file);
      const id = `${path.basename(file, ".ts")} ${mutant.id}`;
      return { ...mutant, id, file, index: mutants.length + at, place: fileOfPlace.length - 1 };
    });
    mutants.push(...own);
    texts.set(path.join(folder, file), withSwitches(text, own));
  }
  return { mutants, fileOfPlace, texts };
}

export async function bundleMutants(root: string): Promise<Bundle> {
  const { mutants, fileOfPlace, texts } = mutateSession(root);
  const sources: Plugin = {
    name: "sources",
    setup: (bundle) =>
      bundle.onLoad({ filter: /\.ts$/ }, ({ path: file }) =>
        texts.has(file) ? { contents: texts.get(file) ?? "", loader: "ts" } : undefined,
      ),
  };
  const lawFolder = path.join(root, "laws/session");
  const lawFiles = sourceFilesIn(lawFolder).filter((name) => !name.startsWith(`worlds${path.sep}`));
  const contents = [
    `import { Runs } from "./proofs/mutants/session/runs.ts";`,
    ...lawFiles.map(
      (name, at) => `import * as file${at} from ${JSON.stringify(path.join(lawFolder, name))};`,
    ),
    `export const runs = new Runs([${lawFiles.map((_, at) => `file${at}`)}], __switch);`,
  ].join("\n");
  const { outputFiles } = await build({
    stdin: { contents, resolveDir: root },
    bundle: true,
    write: false,
    format: "cjs",
    platform: "node",
    packages: "external",
    tsconfigRaw: "{}",
    logLevel: "silent",
    plugins: [sources],
  });
  const script = compileFunction(`"use strict"; ${outputFiles[0]?.text}`, ["module", "require", "__switch"]);
  const require = createRequire(path.join(root, "package.json"));

  function load(mutant: number): ReturnType<Bundle["load"]> {
    const control = new Switch(fileOfPlace.length);
    const module = { exports: {} as { runs: Runs } };
    control.active = mutant;
    script(module, require, control);
    return { runs: module.exports.runs, control };
  }
  const worldFolder = path.join(lawFolder, "worlds");
  const worlds = sourceFilesIn(worldFolder).map((name) => readFileSync(path.join(worldFolder, name), "utf8"));
  return { mutants, fileOfPlace, source: [...texts.values(), ...worlds].join(""), load };
}
