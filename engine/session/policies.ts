// Gathers a session's policies from their sources. A session without any loads none of the code for them.
import { homedir } from "node:os";
import path from "node:path";
import type { PolicyObjects } from "../../model/policies/definition.ts";
import type { Config } from "../../model/session/schema/config.ts";
import { badInput, messageOf } from "../base/errors.ts";
import { homeLayer } from "../base/settings/layers.ts";
import type { Settings } from "../base/settings/schema.ts";
import { clip } from "../base/text.ts";
import { type RestoredState, restore } from "../core/restore.ts";
import type { SessionRow, Store } from "../core/store.ts";
import type { PutText } from "../core/texts.ts";
import type { DirectoryCopy, PolicyFile, PolicySet, SessionPolicies } from "../features/policies/index.ts";

/** The policies that a session gets whatever its caller asks for. */
export interface EarlierPolicies {
  /** As the journal has them. The code in an imported one is not trusted, and never runs. */
  kept?: { source: string; isTrusted: boolean } | undefined;
  /** A parent's, which are all that its subagent has. */
  inherited?: PolicySet | undefined;
  operators?: readonly PolicyFile[] | undefined;
  /** The files that the home's settings name now. Those that the session already keeps are not read again. */
  homeFiles?: string[];
  /** The root of a subagent that is opened without its parent. */
  root?: string;
  copy?: DirectoryCopy | undefined;
}

/** That module has its own copy of the error classes, so its errors are made again here. */
async function withPolicyEngine<Result>(
  use: (engine: typeof import("../features/policies/index.ts")) => Promise<Result>,
): Promise<Result> {
  const engine = await import("../features/policies/index.ts");
  return use(engine).catch((error: unknown) => {
    throw badInput(messageOf(error));
  });
}

export async function loadPolicyFiles(files: readonly string[]): Promise<PolicyFile[]> {
  if (files.length === 0) return [];
  return withPolicyEngine(({ loadPolicyFile }) =>
    Promise.all(files.map((file) => loadPolicyFile(path.resolve(file)))),
  );
}

function keptBy(row: SessionRow, { state, texts }: RestoredState): EarlierPolicies["kept"] {
  const policies = state.config?.policies;
  if (policies === undefined) return undefined;
  const source = policies.source && texts.get(policies.source.$text);
  if (source === undefined)
    throw badInput(`${row.id} has lost the source of its policies; start a new session`);
  return { source, isTrusted: !row.isImported };
}

/** `isAlone` is false for a subagent that its parent opens, and which gets the parent's policies. */
export async function earlierPolicies(
  { home, policyFiles: operators }: { home: string; policyFiles?: readonly PolicyFile[] | undefined },
  store: Store,
  row: SessionRow,
  from: RestoredState,
  isAlone: boolean,
): Promise<EarlierPolicies> {
  if (!isAlone) return {};
  const { origin, policies } = from.state.config ?? {};
  const place = policies?.place && JSON.parse(from.texts.get(policies.place.$text) ?? "{}");
  const copy = policies?.directory
    ? { directory: policies.directory, originals: place?.mirrors ?? [] }
    : undefined;
  const [root] = origin === undefined ? [] : await store.find(origin.root);
  // The root may have been given more since this subagent last ran.
  if (root !== undefined)
    return { kept: keptBy(root, await restore(store, root, () => {})), operators, root: root.id, copy };
  const homeFiles = (homeLayer(home).laws ?? []) as string[];
  return { kept: keptBy(row, from), operators, homeFiles, copy };
}

interface Asked {
  /** The `laws` setting. */
  laws: unknown;
  objects: PolicyObjects | undefined;
  cwd: string;
  env: NodeJS.ProcessEnv;
  settings: Settings;
}

export async function planPolicies(
  earlier: EarlierPolicies,
  asked: Asked,
): Promise<SessionPolicies | undefined> {
  const { kept, inherited, operators = [], homeFiles = [], root, copy } = earlier;
  const { objects, cwd, env, settings } = asked;
  const paths = (asked.laws ?? []) as string[];
  if (
    !kept &&
    !inherited &&
    objects === undefined &&
    operators.length + homeFiles.length + paths.length === 0
  )
    return undefined;
  return withPolicyEngine(async ({ gatherPolicies, policiesFor }) => {
    const set =
      inherited ?? (await gatherPolicies({ kept, files: operators, homeFiles, paths, objects, root }));
    if (set.entries.length === 0) return undefined;
    return policiesFor(set, { cwd, home: env.HOME ?? homedir(), copy, hasCheckpoints: settings.checkpoints });
  });
}

/** The plan's Config, with the texts that it refers to put in the journal. */
export function storedConfig(
  plan: { config: Config; policies?: SessionPolicies | undefined },
  put: PutText,
): Config {
  for (const [hash, text] of plan.policies?.texts ?? []) {
    // Masked, the code would no longer do what it did.
    if (put(text).$text !== hash)
      throw badInput(
        "a policy holds the value of a secret, which the journal must not; read it from process.env",
      );
  }
  return plan.config;
}

/** Shims need the session's folder, which a wrapper of the user's own may not show. */
function hasOwnWrapper({ transport }: Settings): boolean {
  return transport !== null && transport !== "bubblewrap";
}

export function policyConfig(policies: SessionPolicies, settings: Settings): Partial<Config> {
  return {
    policies: policies.config,
    ...(policies.programs.length > 0 && !hasOwnWrapper(settings) && { shims: true }),
    ...(policies.judgeWrites && { judgesWrites: true }),
  };
}

export function policyWarnings(plan: {
  settings: Settings;
  policies?: SessionPolicies | undefined;
}): string[] {
  const programs = hasOwnWrapper(plan.settings) ? (plan.policies?.programs ?? []) : [];
  if (programs.length === 0) return [];
  return [
    `under your own wrapper, policies judge ${clip(programs.join(", "), 100)} only in the text of a command, and not where a script or Python starts them. The sandbox and transport=bubblewrap judge those too.`,
  ];
}
