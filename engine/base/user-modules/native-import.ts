// A script that V8 takes from its compiled form cannot import, so this stays a module of its own in dist/.

export function importUrl(url: string): Promise<Record<string, unknown>> {
  return import(url);
}

/** Its CommonJS build cannot register its hooks. */
export function importTsx(): Promise<typeof import("tsx/esm/api")> {
  return import("tsx/esm/api");
}
