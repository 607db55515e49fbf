// The GitHub Action, with its steps run as a runner runs them.
import { execFileSync, spawn } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { checkReceipt } from "../../engine/index.ts";
import { follow, project, ROOT, scratchFolder } from "../support/project.ts";
import { call, MODELS, say } from "../support/strict-provider.ts";

const FOLDER = ".github/actions/run";
const action = parse(fs.readFileSync(path.join(ROOT, FOLDER, "action.yml"), "utf8"));

/** A checkout of lawful that is built already. */
function builtCheckout() {
  const checkout = scratchFolder();
  for (const name of fs.readdirSync(ROOT).filter((name) => name !== ".git")) {
    const [from, to] = [path.join(ROOT, name), path.join(checkout, name)];
    if (/^(\.github|\.tools)$/.test(name)) fs.cpSync(from, to, { recursive: true });
    else fs.symlinkSync(from, to);
  }
  return checkout;
}

async function runAction(it, given) {
  const defaults = Object.entries(action.inputs).map(([name, input]) => [name, input.default]);
  const github = { action_path: path.join(builtCheckout(), FOLDER) };
  const context = { github, inputs: { ...Object.fromEntries(defaults), ...given }, steps: {} };
  const filled = (text = "") =>
    text.replace(
      /\$\{\{ (\S+) \}\}/g,
      (_, name) => name.split(".").reduce((value, key) => value?.[key], context) ?? "",
    );
  const files = { GITHUB_OUTPUT: it.at("../output"), GITHUB_STEP_SUMMARY: it.at("../summary") };
  let [code, log] = [0, ""];
  for (const step of action.runs.steps.filter(({ run }) => run !== undefined)) {
    expect(step.run).not.toContain("${{");
    if (code !== 0) break;
    it.write("../output", "");
    const own = Object.fromEntries(Object.entries(step.env).map(([name, value]) => [name, filled(value)]));
    const env = { ...it.env, ...files, RUNNER_TEMP: it.root, ...own };
    const cwd = it.at(filled(step["working-directory"]));
    const ended = await follow(spawn("bash", ["-eo", "pipefail", "-c", step.run], { cwd, env })).done;
    [code, log] = [ended.code, log + ended.stdout + ended.stderr];
    const set = it.read("../output").matchAll(/^([\w-]+)(?:=(.*)|<<(.+)\n([\s\S]*?)\n\3)$/gm);
    context.steps[step.id] = {
      outputs: Object.fromEntries([...set].map(([, name, line, , lines]) => [name, line ?? lines])),
    };
  }
  const outputs = Object.fromEntries(
    Object.entries(action.outputs).map(([name, { value }]) => [name, filled(value)]),
  );
  return { code, log, outputs };
}

const HOUSE = 'export { no_discarding_work } from "lawful/policies";';

test("it leaves a patch, a report, a receipt and a summary, and its inputs stay text", async () => {
  const written = "</pre>\n\n# Not a heading\n";
  const it = await project(
    [
      call("bash", { command: "git reset --hard" }),
      call("write_file", { path: "new.txt", content: written }),
      say("::error::forged"),
    ],
    { "house rules.ts": HOUSE },
  );
  const task = '--help "; touch pwned; $(touch pwned) `touch pwned`\n::warning::x';
  const inputs = {
    task,
    model: MODELS.chat,
    laws: "house rules.ts\r\n",
    verify: "true",
    settings: "maxRounds=9\n\n",
  };
  const { code, log, outputs } = await runAction(it, inputs);

  expect({ code, log, ...outputs }).toMatchObject({ code: 0, status: "answered" });
  expect(JSON.parse(it.provider.requests[0].raw).messages[1].content).toBe(task);
  expect(it.exists("pwned")).toBe(false);
  expect(it.results()[0]).toContain("no_discarding_work");
  expect(log.replace(/^::stop-commands::(.+)\n[\s\S]*?^::\1::$/gm, "")).not.toContain("::");

  const at = (name: string) => path.join(outputs.folder, name);
  expect(fs.readdirSync(outputs.folder)).toEqual([
    "change.patch",
    "journal.jsonl",
    "receipt.json",
    "report.html",
  ]);
  const options = {
    cwd: it.cwd,
    patch: at("change.patch"),
    journal: at("journal.jsonl"),
    laws: [it.at("house rules.ts")],
  };
  const receipt = JSON.parse(fs.readFileSync(at("receipt.json"), "utf8"));
  expect(
    (await checkReceipt(receipt, { key: outputs["public-key"], requireTests: true, ...options })).findings,
  ).toEqual([]);
  expect(it.read("../summary")).toMatch(
    /^<h2>lawful: answered<\/h2>.*Passed.*no_discarding_work.*&#60;\/pre&#62;.*<\/details>\n$/,
  );
});

test("a run that fails still leaves its evidence, and one that cannot start says why", async () => {
  const it = await project(() => call("bash", { command: "echo more >> file" }));
  const limited = await runAction(it, {
    task: "Go.",
    model: MODELS.chat,
    verify: "",
    settings: "maxRounds=1",
  });
  expect(limited).toMatchObject({ code: 3, outputs: { status: "limit" } });
  expect(fs.readdirSync(limited.outputs.folder)).toContain("receipt.json");

  const broken = await runAction(it, { task: "Go.", model: MODELS.chat, verify: "", laws: "missing.ts" });
  expect(broken).toMatchObject({ code: 2, log: expect.stringContaining("missing.ts does not exist") });
});

test("actionlint accepts the action and the manual's workflow", () => {
  const repository = scratchFolder();
  const workflow = fs.readFileSync(path.join(ROOT, "docs/examples/ci/workflow.yml"), "utf8");
  fs.cpSync(path.join(ROOT, FOLDER), path.join(repository, FOLDER), { recursive: true });
  for (const name of [".git", ".github/workflows"]) fs.mkdirSync(path.join(repository, name));
  const lint = (text: string) => {
    fs.writeFileSync(
      path.join(repository, ".github/workflows/agent.yml"),
      text.replace(/OWNER\S+/, `./${FOLDER}`),
    );
    return execFileSync("actionlint", [], { cwd: repository, encoding: "utf8" });
  };
  expect(lint(workflow)).toBe("");
  expect(() => lint(workflow.replace("laws:", "law:"))).toThrow();
});
