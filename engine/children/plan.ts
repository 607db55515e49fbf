// A child's plan, made from its parent's. It may have less than its parent, and never more.
import { isInside } from "../../model/path.ts";
import type { Workspace } from "../../model/session/child-facts.ts";
import { specialistFrom } from "../blueprints/specialist.ts";
import { checkPriced } from "../budgets/opening.ts";
import { badInput } from "../errors.ts";
import { realPlace, segmentsOf } from "../real-place.ts";
import { type Plan, planOf } from "../session/plan.ts";
import type { Runtime } from "../session/runtime.ts";
import type { Layer } from "../settings/check.ts";
import { anchoredModel, merged } from "../settings/layers.ts";
import type { SpawnRequest } from "../tools/children.ts";
import { BUILT_IN_TOOLS } from "../tools/toolbox.ts";
import { workingCopyIn } from "../workspace/copies/place.ts";
import { copyPlaceOf } from "./copy-place.ts";
import { childNote } from "./words.ts";

export interface ChildOrder {
  child_id: string;
  model: string;
  workspace: Workspace;
  blueprint?: string | undefined;
  /** JSON. */
  config?: string | undefined;
}

const providerOf = (model: string): string => model.split("/")[0] ?? "";

/** The user chose who may read this session's text, and its model must not choose anyone else. */
function permitted(model: string, { providers, settings, setup }: Plan): string {
  const named = anchoredModel(model, setup.cwd);
  const known = [...providers.keys(), ...settings.children.models];
  const mayBeAnyOf = [...new Set([...providers.keys()].map(providerOf))];
  if (known.includes(named) || mayBeAnyOf.includes(providerOf(named))) return named;
  const choices = [...mayBeAnyOf.map((provider) => `${provider}/NAME`), ...settings.children.models];
  throw badInput(
    `the model ${JSON.stringify(model)} is not open to this session; leave it out, or give ${choices.join(" or ")}`,
  );
}

/** It checks the blueprint's configuration on the way. */
export async function modelFor(plan: Plan, request: SpawnRequest): Promise<string> {
  if (!request.blueprint) {
    if (Object.keys(request.config ?? {}).length > 0)
      throw badInput("a config is for a blueprint; name one, or leave it out");
    return request.model ? permitted(request.model, plan) : plan.setup.model;
  }
  const setting = { name: request.blueprint, config: request.config ?? undefined };
  const { blueprint, config } = await specialistFrom(plan.supplies.shelf, setting);
  const { model: strategy = "inherit" } = blueprint;
  if (strategy !== "inherit" && "default" in strategy) {
    const asked = request.model || (config as { model?: unknown } | undefined)?.model;
    const isOverridden = typeof asked === "string" && asked !== strategy.default;
    return isOverridden ? permitted(asked, plan) : anchoredModel(strategy.default, ".");
  }
  const model = strategy === "inherit" ? plan.setup.model : anchoredModel(strategy.fixed, ".");
  if (request.model && request.model !== model)
    throw badInput(`the blueprint ${blueprint.name} runs on ${model}; leave the model out`);
  return model;
}

function overlaps(one: string, other: string): boolean {
  const [first, second] = [segmentsOf(realPlace(one)), segmentsOf(realPlace(other))];
  return isInside(first, second) || isInside(second, first);
}

/** The budget, the tests and the answer's shape are the root's to answer for. No settings file is read again. */
function inheritedSettings({ setup, settings }: Plan, order: ChildOrder): Layer {
  const {
    budget: _b,
    verify: _v,
    outputSchema: _o,
    blueprint: _p,
    ...layer
  } = JSON.parse(setup.settings) as Layer;
  const { blueprint: name, config } = order;
  return {
    ...layer,
    ...(name !== undefined && {
      blueprint: { name, ...(config !== undefined && { config: JSON.parse(config) }) },
    }),
    ...(order.workspace === "isolated" && {
      writableFolders: settings.writableFolders.filter((folder) => !overlaps(folder, setup.cwd)),
    }),
  };
}

/** The tools that a child would have and its parent has not, a blueprint's private ones aside. */
function beyondParent(child: Plan, parent: Plan): string[] {
  const isPrivate = (name: string): boolean =>
    child.settings.blueprint !== null && !BUILT_IN_TOOLS.some((tool) => tool === child.toolbox.get(name));
  const has = parent.config.tools.map(({ name }) => name);
  return child.config.tools.map(({ name }) => name).filter((name) => !has.includes(name) && !isPrivate(name));
}

/** It stores and starts nothing, so it also tells whether a child could be made. */
export async function planChild(parent: Runtime, order: ChildOrder): Promise<Plan> {
  const { id, host, store, plan } = parent.parts;
  const { root = id, depth = 0 } = plan.config.origin ?? {};
  const isIsolated = order.workspace === "isolated";
  const choices = {
    model: order.model,
    cwd: isIsolated ? workingCopyIn(copyPlaceOf(parent, order.child_id).folder) : plan.setup.cwd,
    vault: plan.mcp.vault,
    child: {
      origin: { parent: id, root, depth: depth + 1 },
      note: childNote(isIsolated ? plan.setup.cwd : null),
    },
  };
  const planned = (chosen: Layer): Promise<Plan> =>
    planOf({ ...choices, chosen }, plan.supplies.given, host.env, null);

  const inherited = inheritedSettings(plan, order);
  const whole = await planned(inherited);
  await checkPriced(store, root, [], whole, host.clock.wall());
  const denyTools = beyondParent(whole, plan);
  return denyTools.length === 0 ? whole : planned(merged(inherited, { policy: { denyTools } }));
}
