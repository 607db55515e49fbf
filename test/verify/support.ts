import fs from "node:fs";
import path from "node:path";
import { onTestFinished } from "vitest";
import { Shell } from "../../engine/adapters/process/shell.ts";
import { transportFor } from "../../engine/adapters/process/transports.ts";
import { Secrets } from "../../engine/base/secrets/secrets.ts";
import { runSuite, type SuiteResult } from "../../engine/features/verify/suite.ts";
import { scratchFolder } from "../support/project.ts";

export type Files = Record<string, string | Buffer>;

/** A directory with these files, and a private folder beside it. */
export function place(files: Files = {}) {
  const root = scratchFolder();
  const [cwd, home] = [path.join(root, "project"), path.join(root, "a home")];
  const folder = path.join(home, "sessions/one");
  const at = (name: string) => path.join(cwd, name);
  const write = (more: Files) => {
    for (const [name, content] of Object.entries(more)) {
      fs.mkdirSync(path.dirname(at(name)), { recursive: true });
      fs.writeFileSync(at(name), content);
    }
  };
  for (const made of [cwd, folder]) fs.mkdirSync(made, { recursive: true });
  write(files);
  return { cwd, home, folder, at, write };
}

/** Each run after the first is held against the first. */
export function suite(files: Files = {}, { env = {}, secrets = new Secrets({}) } = {}) {
  const it = place(files);
  const host = { ...it, env: { PATH: process.env.PATH, HOME: it.home, ...env }, writable: [] };
  const shell = new Shell({ ...host, transport: transportFor(null, host) });
  onTestFinished(() => shell.endLeftovers(AbortSignal.abort()));
  const log = { path: path.join(it.folder, "log"), maxBytes: 1_000_000 };
  const { signal } = new AbortController();
  let roster: string | null = null;
  const run = async (command: string) => {
    const seen = await runSuite({ ...it, command, roster, shell, log, secrets, stop: signal, force: signal });
    roster ??= seen.roster;
    return seen;
  };
  return { ...it, log, run };
}

/** Such as { "green>red": ["a test"] }. */
export const moves = ({ groups }: Pick<SuiteResult, "groups">) =>
  Object.fromEntries(groups.map(({ before, after, names }) => [`${before}>${after}`, names]));

/** A name that starts with "!" fails. */
export const tap = (...names: string[]) =>
  [
    `1..${names.length}`,
    ...names.map((name, at) => `${name[0] === "!" ? "not " : ""}ok ${at + 1} - ${name.replace("!", "")}`),
    "",
  ].join("\n");
