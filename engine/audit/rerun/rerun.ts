// Plays a session's recorded replies against the real tools, as a new session in another directory.
import { mkdtempSync } from "node:fs";
import { rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import path from "node:path";
import type { PolicyObjects } from "../../../model/policies/definition.ts";
import { isSandboxed, TEMPORARY } from "../../adapters/sandbox/folders.ts";
import { badInput, LawfulError } from "../../base/errors.ts";
import { newId } from "../../base/ids.ts";
import { checkOptionNames } from "../../base/options.ts";
import { containsPath, realOrGiven } from "../../base/real-path.ts";
import { readVault } from "../../base/secrets/vault.ts";
import { isLayer, type Layer } from "../../base/settings/check.ts";
import { givenLayer, mergeLayers, settingsOnDisk } from "../../base/settings/layers.ts";
import type { SettingsInput } from "../../base/settings/schema.ts";
import { type JournalSource, storedSource } from "../../core/source.ts";
import type { ToolDefinition } from "../../features/calls/define.ts";
import type { PolicySet } from "../../features/policies/index.ts";
import type { Blueprint } from "../../features/subagents/blueprints/define.ts";
import { assemblePlan } from "../../session/assemble.ts";
import { type Objects, openObjects } from "../../session/changes/objects.ts";
import type { LocalEngine } from "../../session/engine.ts";
import { loadExtensions } from "../../session/extensions.ts";
import type { Plan, Playback, StoredSetup } from "../../session/plan.ts";
import { checkName } from "../../session/planner.ts";
import { checkNotMasked } from "../../session/secrets.ts";
import { openSource } from "../open-source.ts";
import { ChangeComparer } from "./changes.ts";
import { Checker, type RerunFinding } from "./checker.ts";
import { applySteps, checkDirectory, fillIfEmpty, sharingRepository } from "./directory.ts";
import { Driver } from "./driver.ts";
import { Player, type PlayerDeps } from "./player.ts";
import { type RecordedSetup, type Recording, readRecording } from "./recording.ts";
import { Schedule } from "./schedule.ts";
import { checkGiven, PLAYED_MODEL, rerunPolicies, rerunSettings } from "./settings.ts";
import { declarationsFor } from "./tools.ts";
import { Translation } from "./translation.ts";

export interface RerunOptions {
  /** Where to work. One that is empty or missing is filled from the first checkpoint. */
  cwd: string;
  /** Also compare each call's output. */
  strict?: boolean | undefined;
  /** Give commands the network, and run web_fetch, MCP servers and your tools. It can repeat a push or a deploy. */
  live?: boolean | undefined;
  /** Files of policies, or policies by their names. Each takes the place of the recorded ones of its name. */
  laws?: readonly string[] | PolicyObjects | undefined;
  settings?: SettingsInput | undefined;
  /** They are used only with `live`. */
  tools?: readonly ToolDefinition[] | undefined;
  blueprints?: readonly Blueprint[] | undefined;
  /** A name for the new session. */
  name?: string | undefined;
  /** Stops the rerun, which then rejects. */
  signal?: AbortSignal | undefined;
  /** Told of each note at once. */
  onNote?(message: string): void;
}

export interface Rerun {
  type: "rerun";
  ok: boolean;
  /** The first difference, at which the rerun stopped. */
  findings: RerunFinding[];
  /** The new session, which holds what the rerun did. */
  session_id: string;
  /** How many calls were compared, and how many of each tool gave their recorded results without running. */
  calls: number;
  not_run: Record<string, number>;
  /** What was filled in, left out, or could not be compared. */
  notes: string[];
}

const OPTIONS: (keyof RerunOptions)[] = [
  "cwd",
  "strict",
  "live",
  "laws",
  "settings",
  "tools",
  "blueprints",
  "name",
  "signal",
  "onNote",
];

const NO_SANDBOX =
  "a rerun needs the sandbox, so that it repeats no push; to do without, give --set sandbox=off, or --live";

function checkOptions(options: RerunOptions): void {
  checkOptionNames("rerun", options, OPTIONS);
  if (typeof options?.cwd !== "string" || options.cwd === "")
    throw badInput("a rerun needs a directory to work in; give cwd");
  for (const key of ["strict", "live"] as const)
    if (typeof (options[key] ?? false) !== "boolean")
      throw badInput(`the option ${key} must be true or false`);
  checkName(options.name);
}

function isFileList(laws: RerunOptions["laws"]): laws is readonly string[] {
  return Array.isArray(laws) && laws.every((law) => typeof law === "string");
}

function recordingOf(engine: LocalEngine, source: JournalSource): Promise<Recording> {
  return readRecording(source, async (id, parent) => {
    // A journal from elsewhere may name any session as its subagent.
    const store = source.isOwn ? await engine.existingStore() : null;
    const [row] = (await store?.find(id)) ?? [];
    return store && row?.parentId === parent ? storedSource(store, row) : undefined;
  });
}

interface RerunContext {
  engine: LocalEngine;
  source: JournalSource;
  recording: Recording;
  options: RerunOptions;
  cwd: string;
  given: Layer;
  /** The recorded directories, unless the rerun is in one. */
  originals: string[];
  /** What stands for /tmp, which may hold the recorded directory or a repository to push to. */
  scratch: string | null;
  note(message: string): void;
}

function translationFor({ engine, recording, cwd, scratch }: RerunContext): Translation {
  const paths = new Map<string, string>();
  for (const home of recording.tree.flatMap(({ homes }) => [...homes]))
    for (const folder of ["sessions", "workspaces"])
      paths.set(path.join(home, folder), path.join(engine.host.home, folder));
  for (const setup of recording.setups) paths.set(setup.cwd, cwd).set(realOrGiven(setup.cwd), cwd);
  return new Translation(paths.set(cwd, cwd), new Map(scratch === null ? [] : [["/tmp", scratch]]));
}

function noteLooseConfinement({ config: { sandbox }, settings }: Plan, note: RerunContext["note"]): void {
  if (sandbox?.mechanism === "off" || isLayer(settings.transport))
    note(
      "the sandbox is off, so nothing keeps a command from repeating a push or writing outside the directory",
    );
  else if (isSandboxed(sandbox) && sandbox.mechanism === "landlock" && sandbox.gaps.includes("named_sockets"))
    note("Landlock cannot keep a command from a socket such as Docker's here; install bubblewrap");
}

/** Gives the function that plans the new session for each setup that the recorded one had. */
function planner(
  context: RerunContext,
  playback: Playback,
): (setup: RecordedSetup, earlier: StoredSetup | null) => Promise<Plan> {
  const { engine, source, recording, options, cwd, given, originals, scratch, note } = context;
  const { home, env } = engine.host;
  const [isOwn, isLive] = [source.isOwn === true, options.live === true];
  // Read once, since the calls may write to the project's file.
  const { layer: onDisk, warnings } = settingsOnDisk(home, cwd);
  warnings.forEach(note);
  const sharing = sharingRepository(cwd, originals, home);
  if (sharing.length > 0)
    note(
      `${cwd} shares the recorded directory's repository, which the sandbox keeps read-only; a run that commits needs a clone`,
    );
  // The sandbox keeps all other folders read-only anyway.
  const isTemporary = (folder: string): boolean =>
    TEMPORARY.some((it) => containsPath(realOrGiven(it), realOrGiven(folder)));
  const readOnly = [...sharing, ...(isLive ? originals.filter(isTemporary) : TEMPORARY)];
  let policies: PolicySet = { entries: [] };

  return async (setup, earlier) => {
    const chosen = rerunSettings(setup, { recording, isOwn, isLive, onDisk, given, originals, note });
    if (scratch !== null) chosen.writableFolders = [...((chosen.writableFolders ?? []) as string[]), scratch];
    const [homeFiles = [], paths = []] = [onDisk.laws, given.laws] as (string[] | undefined)[];
    const objects = isFileList(options.laws) ? undefined : options.laws;
    policies = await rerunPolicies(setup, { isOwn, homeFiles, paths, objects }, policies);

    const passed = {
      tools: (isLive && options.tools) || [],
      blueprints: (isLive && options.blueprints) || [],
    };
    const loaded = await loadExtensions((chosen.extensions ?? []) as string[]);
    const declared = declarationsFor(recording, setup, {
      tools: [...passed.tools, ...loaded.tools],
      blueprints: [...passed.blueprints, ...loaded.blueprints],
    });
    const choices = {
      ...{ model: PLAYED_MODEL, cwd, chosen, playback, mounts: undefined },
      vault: isOwn && isLive ? readVault(home, recording.id) : new Map(),
      parentDirectories: readOnly,
      policies: policies.entries.length > 0 ? { inherited: policies } : undefined,
    };
    const tools = [...passed.tools, ...declared.tools];
    const blueprints = [...passed.blueprints, ...declared.blueprints];
    const plan = await assemblePlan(choices, { ...declared, tools, blueprints }, env, earlier).catch(
      (error) => {
        const cause =
          error instanceof LawfulError &&
          /^(.*(?:bubblewrap does not work|sandbox needs Linux).*?); /.exec(error.message);
        throw cause && !isLive ? badInput(`${cause[1]}; ${NO_SANDBOX}`) : error;
      },
    );
    checkNotMasked(plan, given);
    if (sharing.length > 0 && plan.settings.transport === "bubblewrap")
      throw badInput(
        `transport=bubblewrap would let a rerun in ${cwd} commit to the recorded repository; name a clone`,
      );
    noteLooseConfinement(plan, note);
    return plan;
  };
}

async function play(context: RerunContext, objects: Objects): Promise<Omit<Rerun, "notes">> {
  const { engine, source, recording, options, cwd, note } = context;
  const isFilled = await fillIfEmpty(cwd, recording, objects, note);
  const translation = translationFor(context);
  const changes = new ChangeComparer(objects, engine.host.home, translation);
  const checker = new Checker({ changes, translation, isStrict: options.strict === true, note });
  const players = new Map<string, Player>();
  const addPlayer = (id: string, recorded: Recording): Player => {
    const player = new Player(recorded, deps);
    players.set(id, player);
    // The recorded session's own id comes last, after those of a fork's sources.
    for (const writer of recorded.writers) translation.pair(writer, id);
    return player;
  };
  const deps: PlayerDeps = {
    checker,
    translation,
    schedule: new Schedule(recording, checker),
    isLive: options.live === true,
    isOwn: source.isOwn === true,
    note,
    played: new Map(),
    addSubagent: addPlayer,
    // These writes pass no policy, so an export's are not made.
    applySteps: async (directory, steps) => source.isOwn === true && applySteps(directory, steps, objects),
  };
  const playback: Playback = {
    model: PLAYED_MODEL,
    attach(id, loop, plan) {
      const player = players.get(id);
      if (player === undefined) throw new Error("the recording has no replies for this subagent");
      return player.attach(loop, plan);
    },
  };

  const id = newId("session");
  const session = { id, name: options.name ?? null, cwd, isFilled, signal: options.signal };
  await new Driver({
    ...deps,
    ...session,
    engine,
    player: addPlayer(id, recording),
    plan: planner(context, playback),
  }).run();
  const findings = checker.finding === undefined ? [] : [checker.finding];
  const counts = { calls: checker.compared, not_run: Object.fromEntries(deps.played) };
  return { type: "rerun", ok: findings.length === 0, findings, session_id: id, ...counts };
}

export async function rerun(engine: LocalEngine, reference: string, options: RerunOptions): Promise<Rerun> {
  checkOptions(options);
  const { home, env } = engine.host;
  const files = isFileList(options.laws) ? givenLayer({ laws: options.laws }) : {};
  const given = mergeLayers(givenLayer(options.settings), files);
  checkGiven(given, options.live === true);
  const source = await openSource(engine, reference);
  const recording = await recordingOf(engine, source);
  if (recording.replies.length + recording.log.works.size === 0)
    throw badInput(`${recording.id} has no reply of a model to play; name another session`);

  const cwd = path.resolve(options.cwd);
  const recorded = [...new Set(recording.setups.map((setup) => setup.cwd))];

  const originals = recorded.filter((original) => realOrGiven(original) !== realOrGiven(cwd));
  checkDirectory(cwd, originals);
  const notes = new Set<string>();
  const note = (message: string): void => {
    if (!notes.has(message)) options.onNote?.(message);
    notes.add(message);
  };
  const opensTmp = options.live || (given.writableFolders as string[] | undefined)?.includes("/tmp");
  const objects = await openObjects(source, home, { sessions: recording.tree });
  let scratch: string | null = null;
  try {
    if (!opensTmp) scratch = realOrGiven(mkdtempSync(path.join(env.TMPDIR || tmpdir(), "lawful-rerun-")));
    const result = await play(
      { engine, source, recording, options, cwd, given, originals, scratch, note },
      objects,
    );
    return { ...result, notes: [...notes] };
  } finally {
    objects.close();
    // A command may have left a folder there that cannot be removed.
    if (scratch !== null) await rm(scratch, { recursive: true, force: true }).catch(() => {});
  }
}
