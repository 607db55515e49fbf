// Installs and builds whatever is missing or stale. It runs before anything is installed, so it is plain
// JavaScript on Node alone, and it writes only to stderr.
import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, readdirSync, readFileSync, realpathSync, statSync, writeFileSync } from "node:fs";
import path from "node:path";

export const root = path.dirname(import.meta.dirname);

const SOURCES = [
  "model",
  "laws",
  "proofs",
  "engine",
  ".tools/build.ts",
  ".tools/licenses.ts",
  ".tools/price-list.ts",
  "package.json",
  "package-lock.json",
];

function filesUnder(name) {
  const file = path.join(root, name);
  if (!existsSync(file)) return [];
  if (statSync(file).isFile()) return [file];
  return readdirSync(file)
    .sort()
    .flatMap((child) => filesUnder(path.join(name, child)));
}

function fingerprint(names, salt = "") {
  const hash = createHash("sha256").update(salt);
  for (const file of names.flatMap(filesUnder))
    hash.update(path.relative(root, file)).update(readFileSync(file));
  return hash.digest("hex");
}

function run(command, ...args) {
  const { status } = spawnSync(command, args, { cwd: root, stdio: ["ignore", 2, 2] });
  if (status !== 0) process.exit(status ?? 1);
}

function unlessFresh(stampName, wanted, work) {
  const stamp = path.join(root, stampName);
  if (existsSync(stamp) && readFileSync(stamp, "utf8") === wanted) return;
  work();
  writeFileSync(stamp, wanted);
}

/** Whether node_modules holds what the lock file names, built for this Node. */
function isInstalled() {
  const packagesIn = (name) => JSON.parse(readFileSync(path.join(root, name), "utf8")).packages;
  if (!existsSync(path.join(root, "node_modules/.package-lock.json"))) return false;
  const installed = packagesIn("node_modules/.package-lock.json");
  const missing = Object.entries(packagesIn("package-lock.json")).some(
    ([name, { version, optional }]) => name !== "" && !optional && installed[name]?.version !== version,
  );
  const probe = 'new (require("better-sqlite3"))(":memory:")';
  return !missing && spawnSync(process.execPath, ["-e", probe], { cwd: root }).status === 0;
}

export function ready({ rebuild = false } = {}) {
  unlessFresh("node_modules/.installed", fingerprint(["package-lock.json"], process.version), () => {
    if (isInstalled()) return;
    console.error("Installing dependencies. SQLite may compile from source, which takes a few minutes.");
    // Under `npm pack --dry-run` or `npm install --global`, this npm would inherit the flag.
    run("npm", "ci", "--include=dev", "--no-audit", "--no-fund", "--no-dry-run", "--no-global");
  });

  const build = () => run(process.execPath, "--import", "tsx", ".tools/build.ts");
  if (rebuild) {
    build();
    run(process.execPath, "node_modules/typescript/bin/tsc", "--project", ".tools/tsconfig.types.json");
    writeFileSync(path.join(root, "dist/.built"), fingerprint(SOURCES));
  }
  unlessFresh("dist/.built", fingerprint(SOURCES), build);
}

/** npm runs `prepare` to pack, link or install this package, but also when it only fetches its dependencies. */
function isFetchingDependencies() {
  const { npm_command: command, npm_config_global: global, npm_config_local_prefix: project } = process.env;
  const isHere = global !== "true" && project !== undefined && realpathSync(project) === root;
  return isHere && !["pack", "publish", "link", "run", "run-script"].includes(command);
}

/** npm passes --global on to its temporary clone, and so installs a link to a folder that it then removes. */
function isGlobalFromGit() {
  return process.env.npm_config_global === "true" && process.env._PACOTE_NO_PREPARE_ !== undefined;
}

function prepare() {
  if (isGlobalFromGit()) {
    // npm lists there the URLs that it is preparing. One may hold a token.
    const url = process.env._PACOTE_NO_PREPARE_
      .split("\n")
      .at(-1)
      .replace(/(?<=https?:\/\/)[^/]*@/, "")
      .replaceAll("'", "%27");
    console.error("npm cannot install this globally from git. This command does:");
    console.error(`  npm install --global "./$(npm pack --silent '${url}')"`);
    process.exit(1);
  }
  if (!isFetchingDependencies()) ready({ rebuild: true });
}

if (process.argv[1] === import.meta.filename) {
  if (process.argv.includes("--prepare")) prepare();
  else ready({ rebuild: process.argv.includes("--rebuild") });
}
