// Module hooks, which Node runs on a thread of their own. They let a user's file, in any folder, import
// "lawful" and "zod" with nothing installed beside it.
import { readFileSync } from "node:fs";
import type { InitializeHook, ResolveHook } from "node:module";
import { compileFunction } from "node:vm";

let packageUrl = "";

export const initialize: InitializeHook<string> = (url) => {
  packageUrl = url;
};

const OURS = /^(lawful|zod)(\/|$)/;

function parsesAsCommonJs(file: URL): boolean {
  try {
    compileFunction(readFileSync(file, "utf8"));
    return true;
  } catch {
    return false;
  }
}

/** Without `"type": "module"` in a package.json, these would run as CommonJS, which hooks do not reach. */
function isUnmarkedModule(url: URL): boolean {
  if (url.protocol !== "file:" || url.pathname.includes("/node_modules/")) return false;
  return url.pathname.endsWith(".ts") || (url.pathname.endsWith(".js") && !parsesAsCommonJs(url));
}

export const resolve: ResolveHook = async (specifier, context, next) => {
  const resolved = await Promise.resolve(next(specifier, context)).catch((error: unknown) => {
    if (!OURS.test(specifier)) throw error;
    return next(specifier, { ...context, parentURL: packageUrl });
  });
  if (resolved.format === "module" || !isUnmarkedModule(new URL(resolved.url))) return resolved;
  return { ...resolved, format: "module" };
};
