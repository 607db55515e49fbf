// A server's routes in the test's own process, on a scratch project.
import { onTestFinished } from "vitest";
import { type DaemonOptions, openDaemon } from "../../engine/apps/server/daemon.ts";
import { project } from "../support/project.ts";
import { MODELS, type Script } from "../support/strict-provider.ts";

type Scratch = Awaited<ReturnType<typeof project>>;

/** It can be called again on the same project, as a restart. */
export async function daemonOn(scratch: Scratch, options: Partial<DaemonOptions> = {}) {
  const warnings: string[] = [];
  const daemon = await openDaemon({
    home: scratch.home,
    env: scratch.env,
    socket: null,
    defaults: { model: MODELS.chat, settings: {} },
    warn: (message) => warnings.push(message),
    ...options,
  });
  onTestFinished(() => daemon.stop(AbortSignal.abort()));
  await daemon.start();

  async function api(method: string, route: string, body?: unknown) {
    const headers = { "content-type": "application/json" };
    const response = await daemon.app.request(`/api/v1${route}`, {
      method,
      headers,
      body: JSON.stringify(body),
    });
    const text = await response.text();
    const isJson = response.headers.get("content-type")?.includes("json") && text !== "";
    return {
      status: response.status,
      headers: response.headers,
      text,
      body: isJson ? JSON.parse(text) : null,
    };
  }
  return { ...daemon, ...daemon.deps, api, warnings };
}

export async function served(script: Script = [], files = {}, options: Partial<DaemonOptions> = {}) {
  const scratch = await project(script, files);
  return { ...scratch, daemon: await daemonOn(scratch, options) };
}
