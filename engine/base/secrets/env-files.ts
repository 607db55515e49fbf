// Finds a project's .env files and the configuration files that may hold a login, and reads each again when it changes.
import { type Dirent, readdirSync, readFileSync, type Stats, statSync } from "node:fs";
import path from "node:path";
import { parse } from "dotenv";
import { decodeText } from "../decode.ts";
import { configFilesFor, isProjectConfig } from "./config-files.ts";

/** Folders are searched from the top down, until there are this many. */
const MAX_FOLDERS = 10_000;
const MAX_FILES = 1000;
const MAX_FILE_BYTES = 1024 * 1024;
/** A file system's clock is coarse, so what changed this recently may change again under the same time. */
const SETTLED_MS = 25;

const ENV_FILE = /^\.env(rc)?([._-].+)?$|\.env$|^\.(flaskenv|dev\.vars)$/;
const NOT_SETTINGS =
  /[._-](example|sample|template|dist|defaults?|schema|[cm]?[jt]s|py|md)(\.|$)|^(example|sample)\./;
const DEPENDENCY_FOLDERS = /^(\.hg|node_modules|site-packages|\.?venv|\.tox|\.cache|__pycache__)$/;
/** Stands for a # inside a value while it is parsed. */
const HASH = "\uE000";

function isEnvFile(name: string): boolean {
  return ENV_FILE.test(name) && !NOT_SETTINGS.test(name);
}

export function holdsLogins(name: string): boolean {
  return isEnvFile(name) || isProjectConfig(name);
}

/** Every value that a reader of the file would see, whichever parser the project uses. */
function variablesIn(text: string): [string, string][] {
  // A line that is commented out or given again holds a secret still, and a shell does not end a value at #.
  const lines = text.split(/\r\n?|\n/).map((line) => line.replace(/^[\s#]+/, "").replace(/(?<=\S)#/g, HASH));
  return [text, ...lines]
    .flatMap((source) => Object.entries(parse(source)))
    .map(([name, value]) => [name, value.replaceAll(HASH, "#")]);
}

function statsOf(file: string): Stats | undefined {
  try {
    return statSync(file, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

/** Null if the file changed so recently that another change could have the same timestamp. */
function versionOf({ ino, size, ctimeMs }: Stats): string | null {
  return Math.abs(Date.now() - ctimeMs) < SETTLED_MS ? null : `${ino} ${size} ${ctimeMs}`;
}

interface Readers {
  onVariables(variables: [name: string, value: string][]): void;
  onConfig(text: string): void;
}

export class EnvFiles {
  readonly #readers: Readers;
  /** Each path with the version at which it was read. */
  readonly #folders = new Map<string, string | null>();
  readonly #files = new Map<string, string | null>();
  readonly #roots = new Set<string>();

  constructor(readers: Readers) {
    this.#readers = readers;
  }

  /** Also watches the folders above it, up to the repository's root, since a project's tools load those files too. */
  watch(directory: string, env: NodeJS.ProcessEnv): void {
    if (this.#roots.has(directory)) return;
    this.#roots.add(directory);
    this.#folders.set(directory, null);
    for (const file of configFilesFor(directory, env)) this.#addFile(file);
    const above: string[] = [];
    for (let folder = directory; !statsOf(path.join(folder, ".git")); above.push(folder)) {
      if (folder === path.dirname(folder)) return;
      folder = path.dirname(folder);
    }
    for (const folder of above) this.#list(folder, false);
  }

  /** Adds the .env files that a call names, since they may lie where the search does not go. */
  watchNamedIn(text: string, cwd: string, home = ""): void {
    if (!text.includes(".env")) return;
    for (const word of text.split(/[\s"'`;|&<>()=,\\]+/)) {
      if (!isEnvFile(path.basename(word))) continue;
      const file = path.resolve(cwd, word.replace(/^(~|\$HOME)(?=\/)/, home));
      if (statsOf(file)?.isFile()) this.#addFile(file);
    }
  }

  #addFile(file: string): void {
    if (!this.#files.has(file) && this.#files.size < MAX_FILES) this.#files.set(file, null);
  }

  #list(folder: string, recurses: boolean): void {
    let entries: Dirent[];
    try {
      entries = readdirSync(folder, { withFileTypes: true });
    } catch {
      // If the engine cannot read the folder, neither can its tools.
      return;
    }
    for (const entry of entries) {
      if (!entry.isDirectory()) {
        if (isEnvFile(entry.name) || isProjectConfig(entry.name))
          this.#addFile(path.join(folder, entry.name));
      } else if (entry.name === ".git") {
        this.#addFile(path.join(folder, ".git", "config"));
      } else if (recurses && this.#folders.size < MAX_FOLDERS && !DEPENDENCY_FOLDERS.test(entry.name)) {
        const inner = path.join(folder, entry.name);
        if (!this.#folders.has(inner)) this.#folders.set(inner, null);
      }
    }
  }

  #read(file: string): void {
    let text: string;
    try {
      text = decodeText(readFileSync(file));
    } catch {
      return;
    }
    this.readText(path.basename(file), text);
  }

  readText(name: string, text: string): void {
    if (isEnvFile(name)) this.#readers.onVariables(variablesIn(text));
    else this.#readers.onConfig(text);
  }

  /** Visits what has changed, also among the paths that are added meanwhile. */
  #visit(versions: Map<string, string | null>, onChange: (name: string, stats: Stats) => void): void {
    for (const [name, known] of versions) {
      const stats = statsOf(name);
      const version = stats ? versionOf(stats) : null;
      if (stats === undefined && !this.#roots.has(name)) versions.delete(name);
      if (stats === undefined || (version !== null && version === known)) continue;
      versions.set(name, version);
      onChange(name, stats);
    }
  }

  /** One `stat` for each folder and each .env file, if nothing has changed. */
  refresh(): void {
    this.#visit(this.#folders, (folder) => this.#list(folder, true));
    this.#visit(this.#files, (file, stats) => {
      if (stats.isFile() && stats.size <= MAX_FILE_BYTES) this.#read(file);
    });
  }
}
