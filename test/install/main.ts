// `npm run test:install -- [NODE] [--from tarball|git] [--keep]`: installs the package as a user would, and uses it.
import fs from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { pathToFileURL } from "node:url";
import { parseArgs } from "node:util";
import { messageOf } from "../../engine/base/errors.ts";
import { CONTENTS } from "./contents.ts";
import { Installation, ROOT, succeeded } from "./installation.ts";
import { USES } from "./uses.ts";

/** Each gives what follows `npm install`. The tarball is of the working tree, and the clone of the last commit. */
const SOURCES: Record<string, (scratch: string) => string> = {
  tarball(scratch) {
    const { stdout } = succeeded("npm", ["pack", "--silent", "--pack-destination", scratch], { cwd: ROOT });
    return path.join(scratch, stdout.trim());
  },
  git() {
    const { stdout } = succeeded("git", ["rev-parse", "HEAD"], { cwd: ROOT });
    return `git+${pathToFileURL(ROOT)}#${stdout.trim()}`;
  },
};

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { from: { type: "string" }, keep: { type: "boolean" } },
});
const [given = process.execPath] = positionals;
const node = path.resolve(process.env.INIT_CWD ?? ".", given);
const sources = Object.entries(SOURCES).filter(([name]) => name === (values.from ?? name));
if (sources.length === 0 || path.basename(node) !== "node" || !fs.existsSync(node)) {
  console.error("usage: npm run test:install -- [PATH/TO/node] [--from tarball|git] [--keep]");
  process.exit(2);
}

async function passes(name: string, step: () => unknown): Promise<boolean> {
  try {
    await step();
    console.log(`  ok      ${name}`);
    return true;
  } catch (error) {
    console.log(`  FAILED  ${name}\n${messageOf(error).replace(/^/gm, "          ")}`);
    process.exitCode = 1;
    return false;
  }
}

for (const [source, specifier] of sources) {
  const scratch = fs.realpathSync(fs.mkdtempSync(path.join(tmpdir(), "lawful-install-")));
  const it = new Installation(scratch, node);
  const [version, npm] = ["node", "npm"].map((program) => it.run(program, "--version").trim());
  console.log(`From ${source}, on Node ${version} with npm ${npm}, in ${it.folder}`);

  const nodeTypes = `@types/node@${Number.parseInt(version.slice(1), 10)}`;
  if (await passes("npm install", () => it.install(specifier(scratch), nodeTypes))) {
    for (const [name, step] of Object.entries({ ...CONTENTS, ...USES })) await passes(name, () => step(it));
  }
  if (!values.keep) fs.rmSync(scratch, { recursive: true, force: true });
}
