/** A script that V8 takes from its compiled form cannot import, so this stays a module of its own in dist/. */
export function importUrl(url: string): Promise<Record<string, unknown>> {
  return import(url);
}
