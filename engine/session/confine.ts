// Confines a session's file tools and its commands to the same folders.

import { Paths } from "../adapters/disk/paths.ts";
import type { Transport } from "../adapters/process/transport.ts";
import { sandboxTransport, transportFor } from "../adapters/process/transports.ts";
import { isSandboxed, pathRuleFolders } from "../adapters/sandbox/folders.ts";
import { planSandbox } from "../adapters/sandbox/plan.ts";
import { artifactFolder, sessionFolder, workspacesFolder } from "../base/home.ts";
import { containsPath } from "../base/real-path.ts";
import { listArtifacts } from "../views/files-seen.ts";
import { getByPath } from "../views/path-table.ts";
import type { RuntimeDeps } from "./deps.ts";

/** `env` is what commands get. It throws bad input if the sandbox cannot enforce that. */
export function confine(
  { id, host, plan, views }: RuntimeDeps,
  env: NodeJS.ProcessEnv,
): { transport: Transport; paths: Paths } {
  const { home } = host;
  const { settings } = plan;
  const { cwd } = plan.setup;
  const confinement = plan.config.sandbox;
  const { skills } = plan;
  const request = {
    cwd,
    home,
    folder: sessionFolder(home, id),
    env: host.env,
    settings,
    confinement,
    skills,
  };
  const place = { cwd, home, env, writable: settings.writableFolders, readable: skills };
  const pathOptions = {
    ...place,
    artifacts: artifactFolder(home, id),
    workspaces: workspacesFolder(home, id),
    isInherited: (file: string) => getByPath(views.conversation.files.artifacts, file) !== undefined,
    inherited: () => listArtifacts(views.conversation.files),
  };

  if (!isSandboxed(confinement)) {
    const transport = transportFor(settings.transport, place);
    const isSeenByCommands = transport.shows ?? ((real: string) => transport.toSandbox(real) !== null);
    const shows = (real: string): boolean =>
      isSeenByCommands(real) || skills.some((it) => containsPath(it, real));
    const folders = pathRuleFolders(request, null);
    return {
      transport,
      paths: new Paths({ ...pathOptions, folders, ...(transport.isWrapped && { shows }) }),
    };
  }
  const { sandbox, paths } = planSandbox({ ...request, confinement }, pathOptions, env);
  return { transport: sandboxTransport(sandbox, place), paths };
}
