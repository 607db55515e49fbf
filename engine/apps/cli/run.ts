// `run` and `resume`.

import { badInput, LawfulError } from "../../base/errors.ts";
import { resolveHome } from "../../base/home.ts";
import { readJsonc } from "../../base/jsonc.ts";
import { isLayer, type Layer } from "../../base/settings/check.ts";
import { homeLayer, layerOfFlags, mergeLayers } from "../../base/settings/layers.ts";
import { mcpConfigLayer, serversLeftOff } from "../../base/settings/mcp-config.ts";
import { LocalEngine } from "../../session/engine.ts";
import type { OpenSession } from "../../session/session.ts";
import type { RunResult } from "../../views/result.ts";
import { terminalApprover } from "../terminal/approver.ts";
import { budgetOfFlags } from "./budget-flags.ts";
import { EXIT_CODES, type ExitSignal, exitCodeOf, SIGNALS } from "./exit-codes.ts";
import { printEvent, printJson, printStderr } from "./output.ts";
import { RunDisplay } from "./run-display.ts";
import {
  forwardLateInput,
  noteSilentPipe,
  type PromptInput,
  readPrompt,
  reportUnreadInput,
} from "./stdin.ts";

export interface RunFlags {
  model?: string;
  set?: string[];
  laws?: string[];
  mcpConfig?: string[];
  json?: boolean;
  name?: string;
  cwd?: string;
  outputSchema?: string;
  image?: string[];
  systemPrompt?: string;
  verify?: string;
  budgetLimit?: string[];
  budgetSoftLimit?: string[];
}

/** After a signal, how long the last output may wait for a reader that has stopped reading. */
const LAST_OUTPUT_MS = 1000;

function currentDirectory(): string {
  try {
    return process.cwd();
  } catch {
    throw badInput("the current directory no longer exists; change to one that does, or give --cwd");
  }
}

function warn(message: string): void {
  printStderr(`! ${message}`, "warning");
}

/** The files of --mcp-config, under `layer`. */
export function withMcpConfig(
  { mcpConfig = [], cwd = "." }: Pick<RunFlags, "mcpConfig" | "cwd">,
  layer: Layer,
): Layer {
  if (mcpConfig.length === 0) return layer;
  const merged = [...mcpConfig.map((file) => mcpConfigLayer(file, cwd, warn)), layer].reduce(mergeLayers);
  for (const name of serversLeftOff(homeLayer(resolveHome(undefined, process.env)), merged))
    warn(`your settings.json turns the MCP server ${name} off; add --set mcpServers.${name}.disabled=false`);
  return merged;
}

export function settingsOf(flags: RunFlags): Layer {
  const layer = mergeLayers(withMcpConfig(flags, layerOfFlags(flags.set ?? [])), { laws: flags.laws });
  const budget = budgetOfFlags("--budget-", flags.budgetLimit, flags.budgetSoftLimit);
  const settings = {
    ...layer,
    ...(Object.keys(budget).length > 0 && mergeLayers({ budget: layer.budget }, { budget })),
    ...(flags.verify !== undefined && { verify: flags.verify }),
  };
  if (flags.outputSchema === undefined) return settings;
  const outputSchema = readJsonc(flags.outputSchema);
  if (!isLayer(outputSchema))
    throw badInput(`${flags.outputSchema} holds no JSON Schema; write an object, such as {"type": "object"}`);
  return { ...settings, outputSchema };
}

async function runLocally(
  flags: RunFlags,
  prompt: PromptInput | undefined,
  open: (engine: LocalEngine) => Promise<OpenSession>,
  turn: (session: OpenSession) => Promise<RunResult>,
): Promise<number> {
  const progress = new RunDisplay();
  const engine = new LocalEngine({
    listener: flags.json ? printEvent : progress.see,
    closesAfterTurn: true,
    warn,
    notify: flags.json ? undefined : warn,
  });
  let signal: ExitSignal | undefined;
  let session: OpenSession | undefined;
  for (const name of SIGNALS) {
    process.on(name, () => {
      // Until the turn starts there is nothing to cancel, and the journal allows an exit at any instant.
      if (session === undefined) process.exit(EXIT_CODES[name]);
      signal ??= name;
      const exitSoon = (): void => void setTimeout(() => process.exit(EXIT_CODES[name]), LAST_OUTPUT_MS);
      session.close().then(exitSoon, exitSoon);
    });
  }

  try {
    session = await open(engine);
    const ended = turn(session);
    const missedInput = forwardLateInput(prompt, session);
    await ended;
    const isInputUnread = missedInput();
    noteSilentPipe(prompt);
    // Closing may stop jobs, and the result must name the journal's last record.
    await session.close();
    const result = session.result();
    if (flags.json) printJson(result);
    else progress.finish(result);
    const exitCode = exitCodeOf(result, signal);
    return isInputUnread ? reportUnreadInput(exitCode) : exitCode;
  } catch (error) {
    const isUnwritable = error instanceof LawfulError && error.code === "journal_unwritable";
    if (isUnwritable && flags.json && session !== undefined) printJson(session.resultOfCrash(error));
    throw error;
  } finally {
    await engine.close();
  }
}

export async function runTaskCommand(argument: string, flags: RunFlags): Promise<number> {
  const { model, name, systemPrompt, cwd = currentDirectory() } = flags;
  const settings = settingsOf(flags);
  const prompt = await readPrompt(argument);
  return runLocally(
    flags,
    prompt,
    (engine) =>
      engine.createSession(
        { cwd, model, name, systemPrompt, onApproval: terminalApprover(flags), settings },
        prompt.text,
        {
          images: flags.image,
        },
      ),
    (session) => session.resume(),
  );
}

/** The exit code, or null if the turn is to run in this process. */
async function resumeOnServer(
  reference: string,
  prompt: string | undefined,
  flags: RunFlags,
  hasSettings: boolean,
): Promise<number | null> {
  const engine = new LocalEngine();
  try {
    const { store, row } = await engine.find(reference);
    const served = await (await import("./live/owner.ts")).servedSession(store, row.id);
    if (served === null) return null;
    const { resumeServed, takeOver } = await import("./live/resume.ts");
    return await (hasSettings
      ? takeOver(served).then(() => null)
      : resumeServed(store, served, prompt, flags.json ?? false, flags.image));
  } finally {
    await engine.close();
  }
}

export async function resumeCommand(
  reference: string,
  argument: string | undefined,
  flags: RunFlags,
): Promise<number> {
  const settings = settingsOf(flags);
  if (flags.image !== undefined && argument === undefined)
    throw badInput("an image goes with a message; give a prompt too, or leave --image out");
  const prompt = argument === undefined ? undefined : await readPrompt(argument);
  const hasSettings = (flags.model ?? flags.systemPrompt) !== undefined || Object.keys(settings).length > 0;
  const exitCode = await resumeOnServer(reference, prompt?.text, flags, hasSettings);
  if (exitCode !== null) {
    noteSilentPipe(prompt);
    return prompt?.late?.hasBegun() ? reportUnreadInput(exitCode) : exitCode;
  }
  return runLocally(
    flags,
    prompt,
    (engine) =>
      engine.openSession(reference, {
        model: flags.model,
        systemPrompt: flags.systemPrompt,
        onApproval: terminalApprover(flags),
        settings,
      }),
    (session) =>
      prompt === undefined ? session.resume() : session.run(prompt.text, { images: flags.image }),
  );
}
