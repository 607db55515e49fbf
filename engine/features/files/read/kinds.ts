// Chooses how to read a file from its name.
import path from "node:path";

export const DEFAULT_LINES = 2000;

export interface FileKind {
  type: "log" | "csv" | "minified" | "source" | "config" | "text";
  /** The default `limit`. */
  lines: number;
}

const TEXT: FileKind = { type: "text", lines: DEFAULT_LINES };

const KINDS: [RegExp, FileKind][] = [
  [/\.(log|out)(\.\d+)?$/i, { type: "log", lines: 500 }],
  [/\.[ct]sv$/i, { type: "csv", lines: 100 }],
  [/\.min\.([cm]?js|css)$/i, { type: "minified", lines: 20 }],
  [/\.(jsonc?|ya?ml|toml|ini)$/i, { type: "config", lines: DEFAULT_LINES }],
  [
    /\.([cm]?[jt]sx?|pyi?|rs|go|java|rb|cs|php|[ch](pp|xx)?|cc|hh|kt|swift|sh|sql|css|html)$/i,
    { type: "source", lines: DEFAULT_LINES },
  ],
];

export function fileKindOf(file: string): FileKind {
  return KINDS.find(([names]) => names.test(file))?.[1] ?? TEXT;
}

export function isNotebook(file: string): boolean {
  return /\.ipynb$/i.test(file);
}

/** An artifact holds whatever was printed, so its first bytes say nothing about the rest. */
export function isArtifact(real: string, home: string): boolean {
  return real.startsWith(`${home}/sessions/`) && path.basename(path.dirname(real)) === "artifacts";
}
