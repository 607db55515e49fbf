// `serve`: starts the daemon, and hands its sessions over when it is told to stop.
import path from "node:path";
import { inspect } from "node:util";
import { badInput } from "../../base/errors.ts";
import { keepHomePrivate, resolveHome } from "../../base/home.ts";
import type { Layer } from "../../base/settings/check.ts";
import {
  givenLayer,
  layerOfFlags,
  layersOnDisk,
  mergeLayers,
  resolveScriptPath,
} from "../../base/settings/layers.ts";
import { assemblePlan } from "../../session/assemble.ts";
import { loadPolicyFiles } from "../../session/policies.ts";
import { openDaemon } from "../server/daemon.ts";
import type { ServerDeps } from "../server/deps.ts";
import { tcpOf } from "../server/http/api-key.ts";
import { listen } from "../server/http/listen.ts";
import { defaultSocket } from "../server/http/socket-path.ts";
import { firstSignal, growHeapSlowly, logUncaughtErrors, stopDeadline, warn } from "./daemon-process.ts";
import { print, printJson } from "./output.ts";
import type { ServeFlags } from "./serve-flags.ts";

/**
 * Checks --model and --set at startup, rather than at the first request. The model is undefined only if the
 * home's settings name none either. The home must exist.
 */
async function checkedDefaults(
  asked: { model: string | undefined; settings: Layer },
  home: string,
  env: NodeJS.ProcessEnv,
): Promise<ServerDeps["defaults"]> {
  const settings = givenLayer(asked.settings);
  // Whether these two suit a session depends on its directory.
  const { transport, verify: _verify, ...chosen } = mergeLayers(layersOnDisk(home, home), settings);
  if (transport) chosen.sandbox = "off";
  const named = asked.model ?? chosen.model;
  if (typeof named !== "string") return { model: undefined, settings };

  const model = resolveScriptPath(named, ".");
  const plan = await assemblePlan({ model, cwd: home, chosen, mounts: [], vault: new Map() }, {}, env, null);
  for (const provider of plan.providers.values()) provider.close();
  return { model, settings };
}

/** With a database, any number of servers may share a home, and the command line looks for none of them. */
function socketFor(home: string, env: NodeJS.ProcessEnv): string {
  const socket = defaultSocket(home, env);
  return env.LAWFUL_DATABASE_URL ? socket.replace(/\.sock$/, `-${process.pid}.sock`) : socket;
}

export async function serveCommand(flags: ServeFlags): Promise<number> {
  const { env } = process;
  const { idleMs, maxSessions, maxConnections, maxBodyBytes, maxRate, requestMs } = flags;
  const signalled = firstSignal();
  const tcp = tcpOf(flags, env);
  const settings = layerOfFlags(flags.set ?? []);
  if (flags.socket === "") throw badInput("--socket is empty; give a path, or leave it out");

  growHeapSlowly();
  const home = resolveHome(undefined, env);
  keepHomePrivate(home);
  const policyFiles = await loadPolicyFiles(flags.laws ?? []);
  const defaults = {
    ...(await checkedDefaults({ model: flags.model, settings }, home, env)),
    systemPrompt: flags.systemPrompt,
  };
  const socket = path.resolve(flags.socket ?? socketFor(home, env));
  const daemon = await openDaemon({ home, env, socket, defaults, policyFiles, idleMs, maxSessions, warn });
  const access = { isServer: true, hostNames: flags.allowHost ?? [] };
  if (tcp !== null) (await import("../console/routes.ts")).addConsole(daemon.app, daemon.deps, access);
  const limits = { maxConnections, maxBodyBytes, maxRate, requestMs, console: access };
  const listening = await listen({ fetch: daemon.app.fetch, socket, tcp, warn, ...limits }).catch(
    async (error) => {
      await daemon.stop(AbortSignal.abort());
      throw error;
    },
  );

  logUncaughtErrors();
  const { url } = listening;
  if (flags.json) printJson({ type: "listening", url, socket });
  else print(`Listening on ${url === undefined ? socket : `${socket} and ${url}`}`);
  if (url !== undefined && !flags.json) print(`The console is at ${new URL(url).origin}/`);
  if (defaults.model === undefined)
    warn("no model is named, so new sessions have none by default; give --model");
  void daemon.start();

  await signalled;
  await daemon.stop(stopDeadline(flags.stopMs)).catch((error) => warn(inspect(error)));
  await listening.close();
  return 0;
}
