// A real kernel under its real tools, with no session around them, so that a test pays for one Python.
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { onTestFinished } from "vitest";
import { Paths } from "../../engine/adapters/disk/paths.ts";
import { Shell } from "../../engine/adapters/process/shell.ts";
import type { Transport } from "../../engine/adapters/process/transport.ts";
import { transportFor } from "../../engine/adapters/process/transports.ts";
import { Secrets } from "../../engine/base/secrets/secrets.ts";
import { Settings } from "../../engine/base/settings/schema.ts";
import type { Tool } from "../../engine/core/tool.ts";
import type { WorkEnding } from "../../engine/features/calls/reporter.ts";
import { Work } from "../../engine/features/calls/work.ts";
import { dyn } from "../../engine/features/mcp/dyn.ts";
import { KERNEL_TIMEOUTS, type KernelTimeouts } from "../../engine/features/python/deps.ts";
import { KernelHost } from "../../engine/features/python/host.ts";
import { python } from "../../engine/features/python/python-tool.ts";
import type { FileSeen } from "../../engine/views/files-seen.ts";
import { scratchFolder, until } from "../support/project.ts";

/** The real interpreter, since a shim would take longer than the kernel's start. */
export const PYTHON = execFileSync("python3", ["-c", "import sys; print(sys.executable)"]).toString().trim();

/** Python that gives a cell the runtime's own end of the protocol, as `wire`. */
export const WIRE = "wire = fs._host._wire\n";

interface Options {
  timeouts?: Partial<KernelTimeouts>;
  transport?: (local: Transport) => Partial<Transport>;
}

export function rig(options: Options = {}) {
  const root = scratchFolder();
  const [cwd, home] = [path.join(root, "project"), path.join(root, "home")];
  const folder = path.join(home, "sessions/one");
  fs.mkdirSync(cwd);
  const at = (name: string) => path.resolve(cwd, name);
  const env = { PATH: process.env.PATH, HOME: root };
  const settings = Settings.parse({});
  const seen = new Map<string, string>();
  const see = ({ file, content_hash }: FileSeen) => seen.set(file, content_hash);
  let cells = 0;
  const services = {
    cwd,
    paths: new Paths({
      cwd,
      writable: [],
      home,
      artifacts: folder,
      workspaces: folder,
      isInherited: () => false,
    }),
    // With no journal, every nested call is admitted and only its hashes are kept.
    runNested: (_: unknown, run: Tool["run"]) =>
      run(null, { callId: "call", output: () => true, details: see } as never).then(
        () => null,
        () => null,
      ),
    lastSeen: (file: string) => seen.get(file),
    secrets: new Secrets({}),
  };

  function open({ timeouts, transport }: Options) {
    const local = transportFor(null, { cwd, home, env, writable: [] });
    const changed = Object.getOwnPropertyDescriptors({ python: PYTHON, ...transport?.(local) });
    const deps = { home, folder, env, settings, services, cellsSoFar: () => cells };
    // Unless a test asks for more, only a close takes a snapshot.
    const allTimeouts = { ...KERNEL_TIMEOUTS, idle: 60_000, exit: 60_000, ...timeouts };
    return new KernelHost({ ...deps, transport: Object.create(local, changed) }, allTimeouts);
  }
  let kernel = open(options);
  onTestFinished(() => kernel.close(AbortSignal.abort()));

  function begin(tool: Tool, input: object) {
    const place = {
      cwd,
      secrets: services.secrets,
      kernel,
      shell: new Shell({ cwd, env, folder, transport: kernel.deps.transport }),
      callId: "call",
      limits: { bytes: 20_000, lines: 2000, keep: "tail" },
      sources: new Map([["remote", kernel.remote]]),
    };
    const workOptions = { tool, input, context: place, earlierAttempts: 0, onChange() {} };
    let onEnd = (_: WorkEnding) => {};
    const ending = new Promise<WorkEnding>((resolve) => {
      onEnd = resolve;
    });
    const work = new Work({
      ...workOptions,
      artifactPath: path.join(root, "artifact"),
      artifactMaxBytes: 1,
      onEnd,
    });
    void work.run();
    const done = ending.then((end) => {
      const report = work.report();
      return {
        ...report,
        error: end.kind === "threw" ? end.error : null,
        warnings: report.warnings.join("\n"),
      };
    });
    return { work, done, prints: (text: string) => until(text, () => work.report().text.includes(text)) };
  }

  function beginCell(code: string) {
    cells += 1;
    return begin(python, { code });
  }

  return {
    ...{ root, cwd, at, settings, beginCell },
    snapshot: path.join(folder, "kernel.snapshot"),
    cell: (code: string) => beginCell(code).done,
    /** What a cell that must succeed shows. */
    async shows(code: string) {
      const { text, error } = await beginCell(code).done;
      if (error !== null) throw new Error(`${error}\n${text}`);
      return text;
    },
    beginDyn: (name: string) => begin(dyn, { name }),
    dyn: (name: string, args: object = {}) => begin(dyn, { name, arguments: args }).done,
    /** Closes the kernel as a session does, and opens a new one, as after a resume. */
    async resume(next: Options = options, force = new AbortController().signal) {
      await kernel.close(force);
      kernel = open(next);
    },
  };
}
