// What a receipt says: an in-toto statement. Stored receipts fix this shape, so it may only gain optional fields.
import * as z from "zod";
import { TestStanding } from "../../../model/audit/receipt.ts";

export const STATEMENT_TYPE = "https://in-toto.io/Statement/v1";
export const PREDICATE_TYPE = "urn:lawful:receipt:v1";

const Journal = z.object({ session_id: z.string(), head: z.string().nullable(), records: z.int() });

/** `checkpoint` is the journal's digest of the exact tree. `files` is null if the home no longer holds that tree. */
const Tree = z.object({
  checkpoint: z.string(),
  files: z.object({ sha256: z.string(), count: z.int() }).nullable(),
});
export type ReceiptTree = z.infer<typeof Tree>;

export const ReceiptClaims = z.object({
  issued_at: z.string(),
  lawful_version: z.string(),
  name: z.string().nullable(),
  /** The journal came from an export, so this home did not see it being written. */
  imported: z.boolean(),
  /** Of its latest turn. */
  status: z.string(),
  journal: Journal,
  subagents: z.array(Journal),
  /** What the audit had to leave out. */
  not_checked: z.array(z.string()),
  /** Null if it took no checkpoint, and `after` also if something may have written since the last. */
  trees: z.object({ before: Tree.nullable(), after: Tree.nullable() }),
  /** `complete` is false if the patch lacks a change. */
  patch: z.object({ sha256: z.string(), bytes: z.int(), complete: z.boolean() }).nullable(),
  /** `from_start` is false if some call ran before the policy was given. */
  policies: z.array(
    z.object({ name: z.string(), says: z.string(), sha256: z.string(), from_start: z.boolean() }),
  ),
  approvals: z.array(
    z.object({
      id: z.string(),
      session_id: z.string(),
      law: z.string(),
      tool: z.string(),
      arguments_sha256: z.string(),
      /** Null if it has no answer. */
      approved: z.boolean().nullable(),
      by: z.string().nullable(),
      reason: z.string().nullable(),
    }),
  ),
  /** Each one that the session or a subagent ran under. */
  confinement: z.array(z.looseObject({ mechanism: z.string() })),
  tests: z.object({
    standing: TestStanding,
    verdict: z.string().nullable(),
    command: z.string().nullable(),
    count: z.int().nullable(),
  }),
  models: z.array(z.string()),
  cost_usd: z.number().nullable(),
  price_sources: z.array(z.string()),
});
export type ReceiptClaims = z.infer<typeof ReceiptClaims>;

export function statementOf(claims: ReceiptClaims): object {
  const digests = {
    journal: claims.journal.head,
    files: claims.trees.after?.files?.sha256,
    patch: claims.patch?.sha256,
  };
  const subject = Object.entries(digests).flatMap(([name, sha256]) =>
    sha256 ? { name, digest: { sha256 } } : [],
  );
  return { _type: STATEMENT_TYPE, subject, predicateType: PREDICATE_TYPE, predicate: claims };
}
