import type { AuditFinding } from "../findings.ts";
import type { ReadCounts } from "../read.ts";

/** No JSON text holds this. */
export const SEPARATOR = "\0";

/** The reading thread sends one of these each time that it is asked. */
export interface RecordBatch {
  /** Each record's hash and then its JSON, all in one string, which crosses threads far faster than objects. */
  records: string;
  /** By the position of their record. */
  findings: Map<number, AuditFinding[]>;
  counts: ReadCounts;
  isLast: boolean;
}
