// The commands in the guides' console blocks print what the guides show.
// With GUIDES_REWRITE=1, outputs that differ are written into the pages instead.
import { spawn } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { chooseConfinement } from "../../engine/adapters/sandbox/choose.ts";
import { messageOf } from "../../engine/base/errors.ts";
import { Settings } from "../../engine/base/settings/schema.ts";
import { COMMAND, follow, ROOT, scratchFolder } from "../support/project.ts";

const BLOCK = /(?<=^```console\n).*?(?=^```)/gms;
const STEP = /^\$ (.*)\n((?:(?!\$ ).*\n)*)/gm;
const SEPARATOR = "--- next command ---\n";
/** The start of the folders that the guides work in. The test uses a scratch folder in its place. */
const SHOWN_FOLDER = "/tmp/try-";

/** Hides what differs between runs and machines: ids, hashes, times and the kind of sandbox. */
const stable = (output: string) =>
  output
    .replace(/[0-9a-f]{12,}/g, "HEX")
    .replace(/\d{4}-\d\d-\d\dT[\d:.]+Z/g, "TIME")
    .replace(/[\d.]+ m?s\b/g, "DURATION")
    .replace(/sandboxed by .*/g, "SANDBOXED");

/** Runs the commands in one shell, as a reader would, and returns what each printed. */
async function outputsOf(commands: string[]): Promise<string[]> {
  const root = scratchFolder();
  const folder = path.join(root, "try-");
  fs.symlinkSync(COMMAND, path.join(root, "lawful"));
  fs.mkdirSync(path.join(root, "user"));
  const separate = `separate() { local status=$?; printf %s '${SEPARATOR}'; return $status; }`;
  const script = ["exec 2>&1 < /dev/null", separate, ...commands.map((command) => `${command}\nseparate`)];
  const env = { PATH: `${root}:${process.env.PATH}`, HOME: path.join(root, "user"), LANG: "C.UTF-8" };
  const shell = spawn("bash", ["-c", script.join("\n").replaceAll(SHOWN_FOLDER, folder)], { cwd: ROOT, env });
  const { stdout } = await follow(shell).done;
  return stdout.replaceAll(folder, SHOWN_FOLDER).split(SEPARATOR);
}

test.for([
  { page: "README.md", setup: ["bash docs/examples/push/setup.sh /tmp/try-it", "cd /tmp/try-it/project"] },
  { page: "docs/guides/headless.md", setup: [] },
  { page: "docs/guides/audit.md", setup: [] },
  { page: "docs/guides/adding-a-law.md", setup: [] },
  { page: "docs/reference/session-laws.md", setup: ["cd docs/examples/laws"] },
])("$page shows what its commands print", async ({ page, setup }, { skip }) => {
  // The guides run under the default sandbox.
  await chooseConfinement(Settings.parse({}), "/nowhere", { PATH: process.env.PATH }).catch((error) =>
    skip(messageOf(error)),
  );
  const file = path.join(ROOT, page);
  const text = fs.readFileSync(file, "utf8");
  const steps = (text.match(BLOCK) ?? []).flatMap((block) => [...block.matchAll(STEP)]);
  expect(steps.length).toBeGreaterThan(0);

  const outputs = (await outputsOf([...setup, ...steps.map(([, command = ""]) => command)])).slice(
    setup.length,
  );
  const actual = text.replace(BLOCK, (block) =>
    block.replace(STEP, (step, command: string, shown: string) => {
      const printed = outputs.shift() ?? "(the shell had ended)\n";
      return stable(printed) === stable(shown) ? step : `$ ${command}\n${printed}`;
    }),
  );
  if (process.env.GUIDES_REWRITE) fs.writeFileSync(file, actual);
  else expect(actual, "run with GUIDES_REWRITE=1, and check the prose against the new output").toBe(text);
});
