import { Paths, type PathsOptions } from "../disk/paths.ts";
import { type FolderOptions, pathRuleFolders, type Sandboxed, sandboxFolders } from "./folders.ts";
import { Sandbox, type SandboxOptions } from "./sandbox.ts";

type PlanOptions = FolderOptions & Pick<SandboxOptions, "settings"> & { confinement: Sandboxed };

/**
 * The sandbox and the file tools share one set of path roots. `env` is the commands' environment.
 * It starts nothing, and throws if the plan cannot be enforced.
 */
export function planSandbox(
  options: PlanOptions,
  sessionFiles: Pick<PathsOptions, "artifacts" | "workspaces" | "isInherited" | "inherited">,
  env: NodeJS.ProcessEnv,
): { sandbox: Sandbox; paths: Paths } {
  const { cwd, home, settings, confinement } = options;
  const own = sandboxFolders(options);
  const folders = pathRuleFolders(options, own);
  const paths = new Paths({ ...sessionFiles, cwd, home, writable: settings.writableFolders, folders });
  const sandbox = new Sandbox({ confinement, cwd, paths, own, folders, settings, env, hostEnv: options.env });
  return { sandbox, paths };
}
