// `serve`: starts the daemon, and hands its sessions over when it is told to stop.
import path from "node:path";
import { inspect } from "node:util";
import { badInput } from "../../base/errors.ts";
import { keepHomePrivate, resolveHome } from "../../base/home.ts";
import { layerOfFlags } from "../../base/settings/layers.ts";
import { loadPolicyFiles } from "../../session/policies.ts";
import { openDaemon } from "../server/daemon.ts";
import { tcpOf } from "../server/http/api-key.ts";
import { listen } from "../server/http/listen.ts";
import { defaultSocket } from "../server/http/socket-path.ts";
import { firstSignal, growHeapSlowly, logUncaughtErrors, stopDeadline, warn } from "./daemon-process.ts";
import { checkedDefaults } from "./defaults.ts";
import { print, printJson } from "./output.ts";
import { withMcpConfig } from "./run.ts";
import type { ServeFlags } from "./serve-flags.ts";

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
  const settings = withMcpConfig(flags, layerOfFlags(flags.set ?? []));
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
