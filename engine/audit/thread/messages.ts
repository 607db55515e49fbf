import type { Finding } from "../findings.ts";
import type { ReadCounts } from "../reading.ts";

/** No JSON text holds this. */
export const SEPARATOR = "\0";

/** The reading thread sends one of these each time that it is asked. */
export interface Batch {
  /** Each record's hash and then its JSON, all in one string, which crosses threads far faster than objects. */
  records: string;
  /** By the position of their record. */
  findings: Map<number, Finding[]>;
  counts: ReadCounts;
  isLast: boolean;
}
