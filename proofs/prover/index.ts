// The prover, as the command and the scripts use it.
export { check } from "./check.ts";
export { loadSolver } from "./smt/solver.ts";
export { shownPath } from "./source/outside.ts";
export { LoadError, loadProgram } from "./source/program.ts";
export { typecheck } from "./source/typecheck.ts";
export {
  type PolicySubject,
  policySubjectsOf,
  type SessionSubject,
  type Subject,
  sessionSubjectsOf,
  shippedFiles,
  sourceFilesIn,
  subjectsOf,
  type Unchecked,
  uncheckedIn,
} from "./subjects.ts";
export { type Outcome, passes } from "./verdict.ts";
