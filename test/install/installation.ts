// An empty folder outside the checkout, into which one Node installs the package as a user would.
import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";

export const ROOT = path.resolve(import.meta.dirname, "../..");

const INSTALL_LIMIT_MS = 20 * 60_000;
const COMMAND_LIMIT_MS = 10 * 60_000;

export function succeeded(program: string, args: string[], options: object = {}) {
  const ran = spawnSync(program, args, { encoding: "utf8", timeout: COMMAND_LIMIT_MS, ...options });
  const report = `${program} ${args.join(" ")}\n${ran.error ?? ""}${ran.stdout?.slice(-3000)}${ran.stderr?.slice(-3000)}`;
  assert.equal(ran.status, 0, report);
  return ran;
}

export class Installation {
  readonly folder: string;
  readonly package: string;
  readonly #bin: string;
  readonly #node: string;
  /** It has no key, so no provider can be called. */
  readonly #env: NodeJS.ProcessEnv;

  constructor(scratch: string, node: string) {
    this.folder = path.join(scratch, "project");
    this.package = path.join(this.folder, "node_modules/lawful");
    this.#bin = path.join(this.folder, "node_modules/.bin/lawful");
    this.#node = node;
    const ofCheckout = (folder: string) => folder.includes("node_modules");
    const folders = (process.env.PATH ?? "").split(path.delimiter).filter((it) => !ofCheckout(it));
    const PATH = [path.dirname(node), ...folders].join(path.delimiter);
    this.#env = {
      PATH,
      HOME: scratch,
      TMPDIR: scratch,
      LANG: "C.UTF-8",
      LAWFUL_HOME: path.join(scratch, "home"),
    };
    this.write("package.json", '{"private": true, "type": "module"}');
  }

  install(...specifiers: string[]) {
    // What `npm run` exports describes the checkout.
    const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith("npm_"));
    const prefix = path.dirname(path.dirname(fs.realpathSync(this.#node)));
    const env = {
      ...Object.fromEntries(inherited),
      PATH: this.#env.PATH,
      // Only the registry is asked: SQLite is compiled, against this Node's own headers.
      npm_config_build_from_source: "true",
      ...(fs.existsSync(path.join(prefix, "include/node")) && { npm_config_nodedir: prefix }),
    };
    const args = ["install", "--no-audit", "--no-fund", ...specifiers];
    succeeded("npm", args, { cwd: this.folder, env, timeout: INSTALL_LIMIT_MS });
  }

  write(name: string, content: string) {
    const file = path.resolve(this.folder, name);
    fs.mkdirSync(path.dirname(file), { recursive: true });
    fs.writeFileSync(file, content);
  }

  read(name: string) {
    return fs.readFileSync(path.resolve(this.folder, name), "utf8");
  }

  /** Its output. Anything on stderr, such as a warning of Node's, is a failure. */
  run(program: string, ...args: string[]) {
    const { stdout, stderr } = succeeded(program, args, { cwd: this.folder, env: this.#env });
    assert.equal(stderr, "");
    return stdout;
  }

  /** The lines of `--json`. */
  lawful(...args: string[]) {
    const lines = this.run(this.#bin, ...args, "--json").split("\n");
    return lines.filter(Boolean).map((line) => JSON.parse(line));
  }

  start(...args: string[]) {
    return spawn(this.#bin, args, { cwd: this.folder, env: this.#env, timeout: COMMAND_LIMIT_MS });
  }

  /** The name of a model that makes these calls, one a round, and then answers. */
  scripted(name: string, ...calls: [tool: string, args: object][]) {
    const replies = calls.map(([tool, args]) => ({ calls: [{ name: tool, arguments: args }] }));
    this.write(`${name}.json`, JSON.stringify([...replies, { text: "Done." }, { text: "Done." }]));
    return `script/${path.join(this.folder, `${name}.json`)}`;
  }
}
