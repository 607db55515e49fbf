import { type Grounds, Paths } from "../disk/paths.ts";
import { type FoldersOrder, foldersOf, type Sandboxed, sandboxFolders } from "./folders.ts";
import { Sandbox, type SandboxParts } from "./sandbox.ts";

type Order = FoldersOrder & Pick<SandboxParts, "settings"> & { confinement: Sandboxed };

/** One territory bounds both. `env` is what commands get. It starts nothing, and throws if it cannot be enforced. */
export function planSandbox(
  order: Order,
  lent: Pick<Grounds, "artifacts" | "workspaces" | "isInherited" | "inherited">,
  env: NodeJS.ProcessEnv,
): { sandbox: Sandbox; paths: Paths } {
  const { cwd, home, settings, confinement } = order;
  const own = sandboxFolders(order);
  const folders = foldersOf(order, own);
  const paths = new Paths({ ...lent, cwd, home, writable: settings.writableFolders, folders });
  const sandbox = new Sandbox({ confinement, cwd, paths, own, folders, settings, env, hostEnv: order.env });
  return { sandbox, paths };
}
