// Audits a stored session, and signs what it shows.
import { createHash } from "node:crypto";
import { receiptRefusal } from "../../../model/audit/receipt.ts";
import manifest from "../../../package.json" with { type: "json" };
import { LawfulError } from "../../base/errors.ts";
import { storedSource } from "../../core/source.ts";
import type { SessionRow, Store } from "../../core/store.ts";
import { isAvailable } from "../../session/changes/objects.ts";
import { type Changes, sessionDiff, withChanges } from "../../session/changes/read.ts";
import { readRun } from "../compare/totals.ts";
import type { Audit } from "../findings.ts";
import { auditJournal } from "../replay.ts";
import { keyFrom, type ReceiptEnvelope, signedEnvelope } from "./envelope.ts";
import { readEvidence } from "./evidence.ts";
import { filesDigest } from "./files-digest.ts";
import { type ReceiptClaims, type ReceiptTree, statementOf } from "./statement.ts";

export interface IssuedReceipt {
  envelope: ReceiptEnvelope;
  claims: ReceiptClaims;
}

function checkMayIssue(id: string, audit: Audit): void {
  const recordsNotDerived = audit.not_checked.find(({ what }) => what === "records")?.count ?? 0;
  const refusal = receiptRefusal({ verdict: audit.verdict, recordsNotDerived, isRedacted: audit.redacted });
  if (refusal === null) return;
  const [first] = audit.findings;
  const cause = {
    audit_failed: `it fails its audit${first ? ` at event ${first.sequence} (${first.message})` : ""}`,
    not_derived: "this release cannot derive all its records again",
    redacted: "its texts were left out",
  }[refusal];
  throw new LawfulError("audit_failed", `${id} gets no receipt, since ${cause}; see "lawful replay ${id}"`);
}

function treeClaims(changes: Changes): Pick<ReceiptClaims, "trees" | "patch"> {
  const { history, objects } = changes;
  const { trees, gaps, steps, unrecordedWork, unfinishedUndo } = history.root;
  const [first, last] = [trees[0], trees.at(-1)];
  const treeOf = (checkpoint: string): ReceiptTree => {
    const reader = {
      listing: objects.listing,
      content: (_: string, { hash }: { hash: string }) => objects.read(hash),
    };
    try {
      return { checkpoint, files: filesDigest(reader, checkpoint) };
    } catch (error) {
      // An import carries only the changed parts of a tree, and a prune frees all of it.
      if (error instanceof LawfulError) return { checkpoint, files: null };
      throw error;
    }
  };
  const isFirst = first !== undefined && gaps.every((gap) => gap > first.sequence);
  const isLast =
    last !== undefined &&
    gaps.every((gap) => gap < last.sequence) &&
    unrecordedWork.length === 0 &&
    !unfinishedUndo;
  const known = { before: isFirst ? treeOf(first.digest) : null, after: isLast ? treeOf(last.digest) : null };
  if (!steps.every((step) => isAvailable(objects, step)) || (first === undefined && gaps.length > 0))
    return { trees: known, patch: null };

  const { patch, complete, masked } = sessionDiff(changes, {});
  const sum = createHash("sha256");
  let bytes = 0;
  for (const piece of patch()) {
    sum.update(piece);
    bytes += piece.length;
  }
  return { trees: known, patch: masked ? null : { sha256: sum.digest("hex"), bytes, complete } };
}

export async function issueReceipt(
  store: Store,
  row: SessionRow,
  home: string,
  pem: string,
): Promise<IssuedReceipt> {
  const key = keyFrom(pem, "private");
  // Each pass below must read the same records.
  if (await store.isOwned(row.id))
    throw new LawfulError("session_owned", `${row.id} is open in a process; sign it once that has closed it`);
  const source = storedSource(store, row);
  const audit = await auditJournal(source);
  checkMayIssue(row.id, audit);

  const { totals } = await readRun(source);
  const files = await withChanges(source, home, treeClaims);
  const claims: ReceiptClaims = {
    issued_at: new Date().toISOString(),
    lawful_version: manifest.version,
    name: row.name,
    imported: row.isImported === true,
    status: totals.status,
    journal: { session_id: row.id, head: audit.head, records: audit.records },
    subagents: (audit.children ?? []).map(({ session_id, head, records }) => ({ session_id, head, records })),
    not_checked: audit.not_checked.map(({ message }) => message),
    ...files,
    ...(await readEvidence(source, files.trees.after !== null)),
    cost_usd: totals.cost_usd,
    price_sources: totals.price_sources,
  };
  const [now] = await store.find(row.id);
  if (now?.head.hash !== row.head.hash)
    throw new LawfulError(
      "session_owned",
      `${row.id} was continued while it was being signed; sign it again`,
    );
  return { envelope: signedEnvelope(statementOf(claims), key), claims };
}
