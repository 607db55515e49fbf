// Configuration files that often hold a login. Programs cannot work without them, so unlike the credential stores
// they stay readable, and the secrets in them are masked.
import path from "node:path";
import { gitFolderOf } from "../git-folders.ts";
import { realOrGiven } from "../real-path.ts";
import { type Credential, credentialsInside, credentialsOf } from "./credentials.ts";

const IN_HOME = `
  .gitconfig .npmrc .yarnrc .yarnrc.yml .bunfig.toml .pip/pip.conf .condarc .m2/settings.xml .bundle/config
  .bashrc .bash_profile .profile .zshrc .zshenv .zprofile`;
const IN_CONFIG = "git/config pip/pip.conf uv/uv.toml pnpm/rc";
const IN_PROJECT = /^(\.npmrc|\.yarnrc(\.yml)?|\.pypirc|bunfig\.toml|pip\.conf|uv\.toml)$/;

/** `name = value` or `name: value`, after any comment sign, `export` or registry. */
const SETTING = /(?<![\w.-])([\w.-]+)["']?\s*[=:]\s*["']?([^\s"'$`]{8,})["']?\s*$/;
const XML_SETTING = /<(\w+)>([^\s<$]{8,})<\/\1>/;
/** How a CI job's checkout leaves its token in the repository. */
const GIT_HEADER = /extraheader\s*=\s*"?(authorization:[^"]+)/i;
/** The public half of a key, or its id. */
const NO_SECRET = /^signingkey$/i;
const MAX_LINE_LENGTH = 8192;

export function isProjectConfig(name: string): boolean {
  return IN_PROJECT.test(name);
}

/** The user's, and that of the directory's repository. They need not exist. */
export function configFilesFor(directory: string, { HOME, XDG_CONFIG_HOME }: NodeJS.ProcessEnv): string[] {
  const within = (folder: string | null | undefined, names: string): string[] =>
    folder ? (names.match(/\S+/g) ?? []).map((name) => path.join(folder, name)) : [];
  return [
    ...within(HOME, IN_HOME),
    ...within(XDG_CONFIG_HOME || (HOME && `${HOME}/.config`), IN_CONFIG),
    ...within(gitFolderOf(realOrGiven(directory), ""), "config"),
  ];
}

function credentialsOn(line: string): Credential[] {
  const header = GIT_HEADER.exec(line)?.[1];
  if (header !== undefined) return credentialsOf("Authorization", header);
  const [, name = "", value = ""] = XML_SETTING.exec(line) ?? SETTING.exec(line) ?? [];
  return [...credentialsInside(line), ...(NO_SECRET.test(name) ? [] : credentialsOf(name, value))];
}

export function credentialsInConfig(text: string): Credential[] {
  return text
    .split(/\r\n?|\n/)
    .filter((line) => line.length <= MAX_LINE_LENGTH)
    .flatMap(credentialsOn);
}
