/** A file of this package. This module is one folder below its root, both as source and in the bundle. */
export function packageUrl(file: string): URL {
  return new URL(`../${file}`, import.meta.url);
}
