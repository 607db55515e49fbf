// All of this feature that touches the disk, which a run that only reads never loads.
export { differences, entryAt, UNCOVERED } from "../../adapters/checkpoints/tree.ts";
export { keepTestOutput, listChanges, turnDifferences } from "./differences.ts";
export { Directory } from "./directory.ts";
