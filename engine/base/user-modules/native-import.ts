// A script that is loaded from V8's code cache cannot use import(), so this stays a module of its own in dist/.

export function importUrl(url: string): Promise<Record<string, unknown>> {
  return import(url);
}

/** Its CommonJS build cannot register its hooks. */
export function importTsx(): Promise<typeof import("tsx/esm/api")> {
  return import("tsx/esm/api");
}
