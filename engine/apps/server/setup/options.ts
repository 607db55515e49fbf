// Turns an agent's and a request's fields into the options for a new session.

import * as z from "zod";
import type { RequestFieldSetting } from "../../../../model/permissions/setting-trust.ts";
import { checkModelAllowed } from "../../../adapters/providers/allowed-models.ts";
import { parseModelName } from "../../../adapters/providers/model-name.ts";
import { badInput } from "../../../base/errors.ts";
import { checkedLayer, type Layer } from "../../../base/settings/check.ts";
import { valueAt } from "../../../base/settings/keys.ts";
import { layersOnDisk, mergeLayers } from "../../../base/settings/layers.ts";
import type { Providers } from "../../../base/settings/providers.ts";
import { judgeLayer } from "../../../base/settings/trust.ts";
import { clip } from "../../../base/text.ts";
import type { ToolSpec } from "../../../core/provider.ts";
import type { ServedOptions } from "../../../session/options.ts";
import type { ServerDeps } from "../deps.ts";
import { Problem } from "../problem.ts";
import { type ClientTool, MountList, type SetupFields } from "./fields.ts";

/** The home's settings file, with the server's flags over it. */
export function serverSettings({ engine: { host }, defaults }: ServerDeps): Layer {
  return mergeLayers(mergeLayers(layersOnDisk(host.home, host.home), defaults.settings), {
    model: defaults.model,
  });
}

/** A request may name no script/ model but the server's own, since that would read any file on the host. */
function permitted(model: string, server: Layer): string {
  if (model === server.model) return model;
  const unscripted = (names: unknown): string[] =>
    ([names ?? []].flat() as string[]).filter((name) => !name.startsWith("script/"));
  const open = { inUse: unscripted(server.model), listed: unscripted(valueAt(server, "children.models")) };
  checkModelAllowed(model, open, "server");
  parseModelName(model, server.providers as Providers | undefined);
  return model;
}

function layerOf({ settings, network_access, max_iterations }: SetupFields, server: Layer): Layer {
  const fields = { network: network_access ?? undefined, maxRounds: max_iterations ?? undefined };
  const asked = mergeLayers(checkedLayer(settings ?? {}, "settings"), fields);
  const { layer, refused } = judgeLayer("request", asked, server);
  if (refused.length > 0)
    throw new Problem(
      400,
      "trusted_only",
      `a request may not set "${refused[0]}"; give it to the server with --set`,
    );
  return layer;
}

/** The setting `memories`. */
function mountsOf({ capabilities, memories }: SetupFields): Layer[] {
  const configs = (capabilities ?? [])
    .filter(({ ref }) => ref === "memory")
    .map(({ config }) => config ?? {});
  const { data, error } = z.array(z.strictObject({ mounts: MountList.default([]) })).safeParse(configs);
  if (error) throw badInput(`the capability memory takes {"mounts": [{memory, path?, access?}]}; correct it`);
  return [...data.flatMap(({ mounts }) => mounts), ...(memories ?? [])].map(
    ({ memory, path, access, mode }) => ({
      memory,
      ...(path && { path }),
      access: access ?? (mode === "readwrite" ? "read_write" : "read_only"),
    }),
  );
}

/** A later layer replaces all the earlier mounts of each memory that it names. */
function withMounts(earlier: Layer[], later: Layer[]): Layer[] {
  const others = earlier.filter(({ memory }) => later.every((mount) => mount.memory !== memory));
  return [...others, ...lastOfEach(later, ({ memory, path }) => JSON.stringify([memory, path]))];
}

/** Loading it takes time, and few sessions need it. */
let checker: Promise<import("ajv").Ajv> | undefined;

/** A provider would refuse every request of a session that had a tool with a bad schema. */
async function specsOf(tools: readonly ClientTool[]): Promise<ToolSpec[]> {
  const specs: ToolSpec[] = [];
  for (const { name, description, parameters } of tools) {
    if (specs.some((spec) => spec.name === name)) throw badInput(`two tools are named "${name}"; rename one`);
    checker ??= import("ajv").then(({ Ajv }) => new Ajv({ strict: false, logger: false }));
    const [ajv, { $schema: _, ...schema }] = [await checker, parameters];
    const isObject = (schema.type ?? "object") === "object";
    if (!isObject || !ajv.validateSchema(schema)) {
      const cause = isObject ? ajv.errorsText(ajv.errors, { dataVar: "parameters" }) : "its type is another";
      throw badInput(
        `the parameters of "${name}" must be a JSON Schema of the type "object": ${clip(cause, 300)}`,
      );
    }
    specs.push({ name, description, parameters: { type: "object", ...schema } });
  }
  return specs;
}

/** Of items with one key, the last. */
export function lastOfEach<Item>(items: readonly Item[], keyOf: (item: Item) => unknown): Item[] {
  return [...new Map(items.map((item) => [keyOf(item), item])).values()];
}

/** `asked` is an agent's fields and then a session's, or either alone. It stores nothing. */
export async function optionsOf(
  deps: ServerDeps,
  asked: readonly SetupFields[],
  agentId?: string,
): Promise<Omit<ServedOptions, "cwd">> {
  const server = serverSettings(deps);
  const model = asked.findLast((fields) => fields.model)?.model;
  const mounts = asked.map(mountsOf);
  const memories = mounts.reduce(withMounts, (server.memories ?? []) as Layer[]);
  const fromFields: Partial<Record<RequestFieldSetting, unknown>> = {
    ...(agentId && { budgetSubjects: { agent: agentId } }),
    ...(mounts.flat().length > 0 && { memories }),
  };
  const tools: ToolSpec[] = [];
  for (const fields of asked) tools.push(...(await specsOf(fields.tools ?? [])));
  return {
    model: model ? permitted(model, server) : deps.defaults.model,
    settings: [...asked.map((fields) => layerOf(fields, server)), fromFields].reduce<Layer>(
      mergeLayers,
      deps.defaults.settings,
    ),
    systemPrompt: [deps.defaults.systemPrompt, ...asked.map(({ system_prompt }) => system_prompt)]
      .flatMap((text) => text?.trim() || [])
      .join("\n\n"),
    clientTools: lastOfEach(tools, ({ name }) => name),
  };
}
