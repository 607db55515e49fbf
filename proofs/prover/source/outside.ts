import path from "node:path";
import type { Node } from "typescript";

/** Such as "laws/calls/job.ts:12". */
export function sourceLocation(node: Node): string {
  const source = node.getSourceFile();
  const { line } = source.getLineAndCharacterOfPosition(node.getStart());
  return `${shownPath(source.fileName)}:${line + 1}`;
}

export function shownPath(file: string): string {
  const relative = path.relative(".", file);
  return relative.startsWith("..") ? file : relative;
}

/** Code that the prover will not reason about. The message says what to write instead. */
export class OutsideSubset extends Error {}

export function outside(node: Node, problem: string): OutsideSubset {
  return new OutsideSubset(`${sourceLocation(node)}: ${problem}`);
}
