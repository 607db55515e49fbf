// Points package managers at lawful's own caches. The user's caches hold programs that later run outside any sandbox.
import { existsSync } from "node:fs";
import path from "node:path";
import { userHomes } from "./credential-stores.ts";
import type { SandboxFolders } from "./folders.ts";
import type { HelperSetup } from "./protocol.ts";

/** By variable, a folder in the cache. */
const CACHES = {
  XDG_CACHE_HOME: "xdg",
  XDG_STATE_HOME: "state",
  MPLCONFIGDIR: "matplotlib",
  npm_config_cache: "npm",
  PNPM_HOME: "pnpm",
  YARN_GLOBAL_FOLDER: "yarn",
  BUN_INSTALL_CACHE_DIR: "bun",
  CARGO_HOME: "cargo",
  GOMODCACHE: "go/pkg/mod",
  GRADLE_USER_HOME: "gradle",
  NUGET_PACKAGES: "nuget",
};

/** Unless they are set, these follow one of the above. */
const OVERRIDES =
  /^(npm_config_cache|PIP_CACHE_DIR|UV_CACHE_DIR|POETRY_CACHE_DIR|YARN_CACHE_FOLDER|COREPACK_HOME|GOCACHE|CCACHE_DIR|DENO_DIR|PRE_COMMIT_HOME)$/i;

/** By variable, large downloads in the user's cache that tests run and do not write. */
const INSTALLED = { PLAYWRIGHT_BROWSERS_PATH: "ms-playwright", CYPRESS_CACHE_FOLDER: "Cypress" };

/** `npmrc` is the copy without tokens, or null if commands read the user's own. */
export function sandboxEnvironment(
  { cache, tmp }: SandboxFolders,
  given: NodeJS.ProcessEnv,
  npmrc: string | null,
): Pick<HelperSetup, "env" | "folders" | "links"> {
  const [home] = userHomes(given);
  const caches = Object.entries(CACHES).map(([name, folder]) => [name, path.join(cache, folder)] as const);
  const userCache = given.XDG_CACHE_HOME || path.join(home, ".cache");
  const installed = Object.entries(INSTALLED)
    .map(([name, folder]) => [name, path.join(userCache, folder)] as const)
    .filter(([, folder]) => existsSync(folder));
  const isDropped = (name: string): boolean =>
    OVERRIDES.test(name) || (npmrc !== null && /^npm_config_userconfig$/i.test(name));

  const env: NodeJS.ProcessEnv = {
    ...Object.fromEntries(installed),
    ...Object.fromEntries(Object.entries(given).filter(([name]) => !isDropped(name))),
    ...Object.fromEntries(caches),
    ...(npmrc !== null && { NPM_CONFIG_USERCONFIG: npmrc }),
    TMPDIR: tmp,
    // Go writes its checksum database's state under the first entry.
    GOPATH: [path.join(cache, "go"), given.GOPATH || path.join(home, "go")].join(path.delimiter),
  };
  const maven = path.join(home, ".m2", "repository");
  const mavenFlags = `-Dmaven.repo.local=${path.join(cache, "maven")} -Dmaven.repo.local.tail=${maven}`;
  if (!/\s/.test(cache + maven)) env.MAVEN_OPTS = `${mavenFlags} ${given.MAVEN_OPTS ?? ""}`.trim();

  const settings = [
    { at: path.join(cache, "cargo/config.toml"), to: `${given.CARGO_HOME || `${home}/.cargo`}/config.toml` },
    { at: path.join(cache, "gradle/init.d"), to: `${given.GRADLE_USER_HOME || `${home}/.gradle`}/init.d` },
  ];
  const folders = caches.map(([, folder]) => folder);
  return { env, folders, links: settings.filter(({ to }) => existsSync(to)) };
}
