// Loads dist/runner.cjs, which is `lawful run` as one script. V8's code cache for it is kept temporary it, where that
// folder can be written, so that a later start neither parses nor compiles.
import type * as Command from "./command.ts";

// An import would also load what these modules offer only on demand, such as fs.promises.
const fs = process.getBuiltinModule("node:fs");
const { createRequire } = process.getBuiltinModule("node:module");
const { Script } = process.getBuiltinModule("node:vm");

const SCRIPT = `${import.meta.dirname}/runner.cjs`;

export interface RunBundle {
  exports: typeof Command;
  /** To be called after a run, when the functions that one needs have been compiled. */
  saveCodeCache(): void;
}

/** V8 would accept the code cache of any script of the same length, so the name has the script's hash. */
function cacheFileOf(source: string): string {
  const digest = source.slice(source.lastIndexOf(" ") + 1).trim();
  return `${import.meta.dirname}/runner-${digest}-${process.version}-${process.arch}.cache`;
}

function readOrNothing(file: string): Buffer | undefined {
  try {
    return fs.readFileSync(file);
  } catch {
    return undefined;
  }
}

function writeAtomically(file: string, compiled: () => Buffer): void {
  const temporary = `${file}.${process.pid}`;
  try {
    fs.accessSync(import.meta.dirname, fs.constants.W_OK);
    fs.writeFileSync(temporary, compiled(), { flush: true, mode: 0o644 });
    fs.renameSync(temporary, file);
  } catch {
    // The next start is only slower.
    if (fs.existsSync(temporary)) fs.rmSync(temporary);
  }
}

export function loadRunBundle(): RunBundle {
  // A round's garbage is small, and a nursery that stays in the processor's cache is faster. V8 refuses what was
  // compiled under other flags, so this comes first.
  process.getBuiltinModule("node:v8").setFlagsFromString("--semi-space-growth-factor=1");
  // The bundle is ASCII, which this reads without decoding.
  const source = fs.readFileSync(SCRIPT, "latin1");
  const file = cacheFileOf(source);
  const cachedData = readOrNothing(file);
  const script = new Script(source, { filename: SCRIPT, cachedData });
  const module = { exports: {} as typeof Command };
  script.runInThisContext()(module, createRequire(SCRIPT), import.meta.url);
  return {
    exports: module.exports,
    saveCodeCache() {
      if (cachedData === undefined || script.cachedDataRejected)
        writeAtomically(file, () => script.createCachedData());
    },
  };
}
