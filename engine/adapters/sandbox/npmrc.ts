// Commands get the user's .npmrc without its tokens.
import { readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import { realOrGiven } from "../../base/real-path.ts";
import type { Paths } from "../disk/paths.ts";
import { userHomes } from "./credential-stores.ts";

const SECRET_LINE = /^[\s#;]*(\S*:)?(_authToken|_auth|_password|key|otp)(\[\])?\s*=/i;
const LOGIN_IN_URL = /(?<=:\/\/)[^/\s]*@/g;

export interface Npmrc {
  /** The real path of the user's file. */
  original: string;
  copy: string;
  /** Whether the original has no token either. */
  isSame: boolean;
}

export function npmrcOf(env: NodeJS.ProcessEnv): string {
  return realOrGiven(env.npm_config_userconfig || env.NPM_CONFIG_USERCONFIG || `${userHomes(env)[0]}/.npmrc`);
}

/** Writes the copy in `folder`. Null if there is no file, or if a setting has opened it. */
export function copyNpmrc(env: NodeJS.ProcessEnv, paths: Paths, folder: string): Npmrc | null {
  const [original, copy] = [npmrcOf(env), path.join(folder, "npmrc")];
  if (paths.allows("read", original)) return null;
  let text: string;
  try {
    text = readFileSync(original, "utf8");
  } catch {
    return null;
  }
  const lines = text.split(/(?<=[\r\n])(?!\n)/).filter((line) => !SECRET_LINE.test(line));
  const kept = lines.join("").replace(LOGIN_IN_URL, "");
  writeFileSync(copy, kept);
  return { original, copy, isSame: kept === text };
}
