import type { ErrorCode } from "../../errors.ts";
import type { Finding } from "../findings.ts";

export type Ending =
  | { kind: "whole" }
  | { kind: "damage"; sequence: number; finding: string }
  | { kind: "error"; code: ErrorCode; message: string };

/** No JSON text holds this. */
export const SEPARATOR = "\0";

/** The reading thread sends one of these each time that it is asked. The last has an ending. */
export interface Batch {
  /** Each record's hash and then its JSON, all in one string, which crosses threads far faster than objects. */
  records: string;
  /** By the position of their record. */
  findings: Map<number, Finding[]>;
  requestsRebuilt: number;
  ending: Ending | null;
}
