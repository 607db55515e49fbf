// Where programs keep credentials, and what is public among them.
import { type Dirent, existsSync, readdirSync, type Stats, statSync } from "node:fs";
import { homedir, userInfo } from "node:os";
import path from "node:path";
import { containsPath, realOrGiven } from "../../base/real-path.ts";

const HOME_STORES = `
  .ssh .gnupg .password-store .netrc .git-credentials .git-credential-cache .cache/git/credential
  .aws .azure .boto .s3cfg .oci .kube .docker .dockercfg .vault-token .terraformrc
  .terraform.d/credentials.tfrc.json .pulumi/credentials.json .fly .wrangler .databrickscfg
  .npmrc .pypirc .gem/credentials .m2/settings-security.xml .gradle/gradle.properties .composer/auth.json
  .cargo/credentials .cargo/credentials.toml .pgpass .my.cnf .mylogin.cnf
  .huggingface/token .cache/huggingface/token .cache/huggingface/stored_tokens .kaggle
  .lawful .claude/.credentials.json .codex/auth.json .gemini/oauth_creds.json
  .local/share/keyrings .local/share/kwalletd .local/share/python_keyring .local/share/uv/credentials
  .mozilla .thunderbird .pki .Xauthority
  .bash_history .zsh_history .local/share/fish/fish_history .psql_history .mysql_history`;

const CONFIG_STORES = `
  gh hub glab-cli git/credentials github-copilot gcloud doctl hcloud op rclone sops configstore netlify
  containers/auth.json helm/registry pypoetry/auth.toml composer/auth.json google-chrome chromium BraveSoftware`;

/** A container has these from its start, or never. */
const SYSTEM_STORES = ["/run/secrets", "/run/credentials"];

/** Environment variables that give the location of a store. */
const STORE_VARIABLES = `
  AWS_SHARED_CREDENTIALS_FILE AWS_WEB_IDENTITY_TOKEN_FILE AZURE_CONFIG_DIR CLOUDSDK_CONFIG DOCKER_CONFIG
  GH_CONFIG_DIR GNUPGHOME GOOGLE_APPLICATION_CREDENTIALS KUBECONFIG NETRC NPM_CONFIG_USERCONFIG
  npm_config_userconfig PASSWORD_STORE_DIR PGPASSFILE REGISTRY_AUTH_FILE XAUTHORITY`;

const PUBLIC_IN_SSH = /^(config|config\.d|conf\.d|known_hosts.*|allowed_signers|.+\.pub)$/;

const words = (list: string): string[] => list.trim().split(/\s+/);

function entriesOf(folder: string): Dirent[] {
  try {
    return readdirSync(folder, { withFileTypes: true });
  } catch {
    return [];
  }
}

function accountHome(): string[] {
  try {
    return [userInfo().homedir];
  } catch {
    // A container may run as a user that has no account.
    return [];
  }
}

/** Real paths, $HOME first. ssh goes by the account's home, whatever $HOME says. */
export function userHomes(env: NodeJS.ProcessEnv): [string, ...string[]] {
  const home = realOrGiven(env.HOME || homedir());
  const others = accountHome().map(realOrGiven);
  return [home, ...others.filter((other) => other !== home)];
}

function isPlainFile(stats: Stats): boolean {
  return stats.isFile() && (stats.mode & 0o111) === 0;
}

/** A dotfiles manager leaves links in a store, to files that lie elsewhere. A link to a program is not a secret. */
function symlinkTargetsIn(store: string): string[] {
  const isSsh = path.basename(store) === ".ssh";
  return entriesOf(store)
    .filter((entry) => entry.isSymbolicLink() && !(isSsh && PUBLIC_IN_SSH.test(entry.name)))
    .map(({ name }) => realOrGiven(path.join(store, name)))
    .filter((target) => existsSync(target) && isPlainFile(statSync(target)));
}

/** Real paths, which need not exist. */
export function credentialStores(env: NodeJS.ProcessEnv): string[] {
  const homes = userHomes(env);
  const configs = [...homes.map((home) => `${home}/.config`), env.XDG_CONFIG_HOME ?? ""];
  const named = [
    ...homes.flatMap((home) => words(HOME_STORES).map((name) => path.join(home, name))),
    ...configs
      .filter(path.isAbsolute)
      .flatMap((folder) => words(CONFIG_STORES).map((it) => path.join(folder, it))),
    ...(env.CARGO_HOME ? [path.join(env.CARGO_HOME, "credentials.toml")] : []),
    ...words(STORE_VARIABLES).flatMap((name) => env[name]?.split(path.delimiter) ?? []),
    ...SYSTEM_STORES.filter((folder) => existsSync(folder)),
  ].filter(path.isAbsolute);
  const stores = named.flatMap((name) =>
    existsSync(name) ? [realOrGiven(name), ...symlinkTargetsIn(name)] : [name],
  );
  // KUBECONFIG=/dev/null and DOCKER_CONFIG=$HOME name no store.
  const isStore = (store: string): boolean =>
    !/^\/dev\/(?!shm\/)/.test(store) && !homes.some((home) => containsPath(store, home));
  return [...new Set(stores)].filter(isStore);
}

/** A shell replaces its history whenever it exits. */
export function isHistory(store: string): boolean {
  return store.endsWith("_history");
}

/** What ssh and git need without any key. A link is left out, as it may lead to one. */
export function publicSshFiles(env: NodeJS.ProcessEnv): string[] {
  return userHomes(env).flatMap((home) => {
    const folder = realOrGiven(path.join(home, ".ssh"));
    return entriesOf(folder)
      .filter((entry) => !entry.isSymbolicLink() && PUBLIC_IN_SSH.test(entry.name))
      .map(({ name }) => path.join(folder, name));
  });
}
