// Module hooks, which Node runs on a thread of their own. They let a user's file, in any folder, import
// "lawful" and "zod" with nothing installed beside it.
import type { InitializeHook, ResolveHook } from "node:module";

let packageUrl = "";

export const initialize: InitializeHook<string> = (url) => {
  packageUrl = url;
};

const OURS = /^(lawful|zod)(\/|$)/;

export const resolve: ResolveHook = async (specifier, context, next) => {
  const resolved = await Promise.resolve(next(specifier, context)).catch((error: unknown) => {
    if (!OURS.test(specifier)) throw error;
    return next(specifier, { ...context, parentURL: packageUrl });
  });
  // Without a package.json beside it, TypeScript would be run as CommonJS, which these hooks do not reach.
  const isTypeScript = /\.ts(\?|$)/.test(resolved.url);
  return isTypeScript ? { ...resolved, format: "module" } : resolved;
};
