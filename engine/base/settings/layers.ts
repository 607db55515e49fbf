// Settings come in layers, and later ones win. A session stores what was chosen, without the defaults.
import { existsSync, realpathSync, statSync } from "node:fs";
import { homedir } from "node:os";
import path from "node:path";
import { isDeepStrictEqual } from "node:util";
import { badInput } from "../errors.ts";
import { readJsonc } from "../jsonc.ts";
import { checkedLayer, isLayer, type Layer } from "./check.ts";
import { valueAt } from "./keys.ts";
import { type McpServers, serversToReplace } from "./mcp.ts";
import { realPathInProject } from "./project.ts";
import { ONLY_NARROWED, REPLACED_WHOLE } from "./schema.ts";
import { type Wrapper, wrapperWithAbsolutePaths } from "./transport.ts";
import { judgeLayer, type ModelLimits } from "./trust.ts";

function deepMerge(under: Layer, over: Layer): Layer {
  const given = Object.entries(over).filter(([, value]) => value !== undefined);
  const changes = given.map(([key, value]) => {
    const earlier = under[key];
    return [key, isLayer(earlier) && isLayer(value) ? deepMerge(earlier, value) : value];
  });
  return { ...under, ...Object.fromEntries(changes) };
}

function withLayersAdded(earlier: unknown, later: unknown): unknown[] {
  const kept = [earlier ?? []].flat();
  const isNew = (layer: unknown): boolean => !kept.some((known) => isDeepStrictEqual(known, layer));
  return [...kept, ...[later].flat().filter(isNew)];
}

export function mergeLayers(under: Layer, over: Layer): Layer {
  const result = deepMerge(under, over);
  for (const [key, value] of Object.entries(over)) {
    if (value === undefined) continue;
    if (ONLY_NARROWED.includes(key) || key === "laws") result[key] = withLayersAdded(under[key], value);
    if (REPLACED_WHOLE.includes(key)) result[key] = value;
  }
  if (isLayer(under.mcpServers) && isLayer(over.mcpServers)) {
    const replaced = serversToReplace(under.mcpServers as McpServers, over.mcpServers as McpServers);
    result.mcpServers = { ...(result.mcpServers as Layer), ...replaced };
  }
  if (isLayer(over.providers)) {
    // A redefined provider must not inherit the key of the earlier one.
    const whole = Object.entries(over.providers).filter(([, it]) => isLayer(it) && it.format && it.baseUrl);
    result.providers = { ...(result.providers as Layer), ...Object.fromEntries(whole) };
  }
  return result;
}

export function resolveScriptPath(model: string, folder: string): string {
  const [, file] = /^script\/(.+)$/s.exec(model) ?? [];
  return file === undefined ? model : `script/${path.resolve(folder, file)}`;
}

/** Paths are made absolute, so that a session can be resumed from any directory. */
function withAbsolutePaths(layer: Layer, folder: string): Layer {
  const { extensions, laws, skills, writableFolders, model, fallbackModels, transport } = layer;
  const summarizer = valueAt(layer, "compaction.summarization.model");
  const [python, requirements] = [valueAt(layer, "kernel.python"), valueAt(layer, "kernel.requirements")];
  const readable = valueAt(layer, "sandbox.readable");
  const absolute = (name: string): string => path.resolve(folder, name.replace(/^~(?=\/|$)/, homedir));
  return deepMerge(layer, {
    ...(Array.isArray(fallbackModels) && {
      fallbackModels: fallbackModels.map((name) => resolveScriptPath(name, folder)),
    }),
    ...(typeof summarizer === "string" && {
      compaction: { summarization: { model: resolveScriptPath(summarizer, folder) } },
    }),
    ...(Array.isArray(extensions) && { extensions: extensions.map(absolute) }),
    ...(Array.isArray(laws) && { laws: laws.map(absolute) }),
    ...(Array.isArray(skills) && { skills: skills.map(absolute) }),
    ...(Array.isArray(writableFolders) && { writableFolders: writableFolders.map(absolute) }),
    ...(Array.isArray(readable) && { sandbox: { readable: readable.map(absolute) } }),
    ...(isLayer(layer.kernel) && {
      kernel: {
        // A bare name is looked up on the PATH.
        ...(typeof python === "string" && python.includes("/") && { python: absolute(python) }),
        ...(typeof requirements === "string" && { requirements: absolute(requirements) }),
      },
    }),
    ...(isLayer(transport) && { transport: wrapperWithAbsolutePaths(transport as Wrapper, absolute) }),
    ...(typeof model === "string" && { model: resolveScriptPath(model, folder) }),
  });
}

/** What a caller or the command line gives. Its paths are read from the current directory. */
export function givenLayer(settings: unknown = {}): Layer {
  return withAbsolutePaths(checkedLayer(settings, "settings"), ".");
}

function fileLayer(file: string): Layer {
  if (!statSync(file).isFile())
    throw badInput(`${file} is not a regular file; replace it with one or remove it`);
  return withAbsolutePaths(checkedLayer(readJsonc(file, ONLY_NARROWED) ?? {}, file), path.dirname(file));
}

const PROJECT_FILE = path.join(".lawful", "settings.json");

export function homeLayer(home: string): Layer {
  const file = path.join(home, "settings.json");
  return existsSync(file) ? mergeLayers({}, fileLayer(file)) : {};
}

/** The home's file with the project's over it, and a warning if the project tried to raise a limit. */
export function settingsOnDisk(
  home: string,
  cwd: string,
  ofModel?: ModelLimits,
): { layer: Layer; warnings: string[] } {
  const [homeFile, file] = [path.join(home, "settings.json"), path.join(cwd, PROJECT_FILE)];
  const own = homeLayer(home);
  // In the user's home directory, the project's file is the user's own.
  if (!existsSync(file) || (existsSync(homeFile) && realpathSync(file) === realpathSync(homeFile)))
    return { layer: own, warnings: [] };
  // Skipping it would drop its policy in silence.
  if (realPathInProject(cwd, PROJECT_FILE) === null)
    throw badInput(`${file} leads out of the project through a link; put a copy in its place`);

  const { layer, ignored, refused } = judgeLayer("project", fileLayer(file), own, ofModel);
  const fix = `move it to ${homeFile} or to --set`;
  if (refused.length > 0) throw badInput(`${file}: a project may not set "${refused[0]}"; ${fix}`);
  const warnings = ignored.map(
    (key) => `${file}: a project may not raise "${key}", so that is ignored; ${fix}`,
  );
  return { layer: mergeLayers(own, layer), warnings };
}

export function layersOnDisk(home: string, cwd: string): Layer {
  return settingsOnDisk(home, cwd).layer;
}

function jsonOrString(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

/** Reads `--set KEY=VALUE` flags: a dotted key, and JSON or a bare string. */
export function layerOfFlags(flags: readonly string[]): Layer {
  const layers = flags.map((flag) => {
    const [, key, text] = /^([^=]+)=(.*)$/s.exec(flag) ?? [];
    if (key === undefined || text === undefined || key.includes("{")) {
      // What follows may be a server's secret.
      const shown = flag.replace(/(?<=mcpServers|providers).+/s, "…");
      throw badInput(`--set takes KEY=VALUE, such as maxRounds=100, not ${JSON.stringify(shown)}`);
    }
    const layer = key.split(".").reduceRight((value, part) => ({ [part]: value }), jsonOrString(text));
    return checkedLayer(layer, "--set");
  });
  return layers.reduce(mergeLayers, {});
}
