// The built package, as a user's own program meets it.
import { spawn } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { follow, project, ROOT } from "../support/project.ts";
import { call, MODELS, say } from "../support/strict-provider.ts";

const TSC = path.join(ROOT, "node_modules/typescript/bin/tsc");

/** A project with the package installed, beside only what a user would have. */
async function installed(...args: Parameters<typeof project>) {
  const scratch = await project(...args);
  const { dependencies } = JSON.parse(fs.readFileSync(path.join(ROOT, "package.json"), "utf8"));
  for (const name of [...Object.keys(dependencies), "@types/node"]) {
    fs.mkdirSync(path.dirname(scratch.at(`node_modules/${name}`)), { recursive: true });
    fs.symlinkSync(path.join(ROOT, "node_modules", name), scratch.at(`node_modules/${name}`));
  }
  for (const name of ["package.json", "dist"]) {
    fs.cpSync(path.join(ROOT, name), scratch.at(`node_modules/lawful/${name}`), { recursive: true });
  }
  const node = (...argv: string[]) =>
    follow(spawn(process.execPath, argv, { cwd: scratch.cwd, env: scratch.env })).done;
  return { ...scratch, node };
}

test("a program exits by itself after close, whatever its session had running", async () => {
  const program = `
    import { defineTool, openEngine } from "lawful";
    import * as z from "zod";
    const stuck = defineTool({ name: "stuck", description: "", input: z.object({}), execute: () => new Promise(() => {}) });
    const engine = await openEngine();
    const settings = { toolBlockingBudgetMs: 0, jobWaitMs: 0, killGraceMs: 100, timeoutMs: 3_600_000 };
    const session = await engine.createSession({ cwd: ".", model: "${MODELS.anthropic}", tools: [stuck], settings });
    const watching = (async () => { for await (const _ of session.watch()); })();
    await session.bash("sleep 600");
    const { answer, abandoned_jobs } = await session.run("go");
    await engine.close();
    await watching;
    console.log(answer, abandoned_jobs.length);`;
  const { node } = await installed([call("stuck"), say("done")], { "main.mjs": program });
  expect((await node("main.mjs")).exits(0)).toMatchObject({ stdout: "done 1\n", stderr: "" });
});

test("a strict TypeScript program type-checks against the package's declarations", async () => {
  const program = `
    import { defineTool, LawfulError, openEngine, type RunResult } from "lawful";
    import { type Job, jobStep } from "lawful/model";
    import * as z from "zod";
    const double = defineTool({
      name: "double", description: "", input: z.object({ n: z.number() }), replay: "safe",
      execute({ n }, { signal, usage }) {
        // @ts-expect-error
        n.toUpperCase();
        return signal.aborted || usage({ input_tokens: 2 * n });
      },
    });
    const engine = await openEngine({ home: "home" });
    const session = await engine.createSession({ cwd: ".", tools: [double], settings: { truncation: { lines: 1 } } });
    // @ts-expect-error
    await engine.openSession(session.id, { settings: { maxRound: 1 } });
    for await (const event of session.watch()) {
      if (event.type === "tool.completed") event.data.output.kept_bytes.toFixed();
      // @ts-expect-error
      if (event.type === "turn.started") event.data.output;
    }
    export const result: RunResult = await session.run("go");
    export const kept = (job: Job): number => jobStep(null, job, { kind: "output", bytes: 1 }).state.kept;
    export const isOwned = (error: unknown) => error instanceof LawfulError && error.code === "session_owned";`;
  const compilerOptions = {
    strict: true,
    noEmit: true,
    module: "nodenext",
    target: "es2022",
    lib: ["es2023"],
    types: ["node"],
  };
  const { node, at } = await installed([], {
    "main.mts": program,
    "tsconfig.json": JSON.stringify({ compilerOptions }),
  });
  // The build's own step, aimed at the copy, since other tests are running the real dist/.
  const types = at("node_modules/lawful/dist/types");
  (await node(TSC, "--project", path.join(ROOT, ".tools/tsconfig.types.json"), "--outDir", types)).exits(0);
  (await node(TSC)).exits(0);
});
