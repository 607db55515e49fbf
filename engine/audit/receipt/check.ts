// Checks a receipt's signature, and holds files against what it binds. It needs no home and no network.
import { createHash } from "node:crypto";
import { createReadStream } from "node:fs";
import path from "node:path";
import * as z from "zod";
import { openExport } from "../../adapters/export/export-file.ts";
import { directoryProblem } from "../../base/directory.ts";
import { badInput, messageOf } from "../../base/errors.ts";
import { checkOptionNames } from "../../base/options.ts";
import { counted } from "../../base/text.ts";
import { keyFrom, keyIdOf, verifiedPayload } from "./envelope.ts";
import { directoryDigest } from "./files-digest.ts";
import { PREDICATE_TYPE, ReceiptClaims, STATEMENT_TYPE } from "./statement.ts";

export interface ReceiptCheckOptions {
  /** The public key, in PEM. */
  key: string;
  /** A directory that must hold the files that the session left. */
  cwd?: string | undefined;
  /** An export that must be the signed journal, whole. */
  journal?: string | undefined;
  /** A file that must be the session's patch. */
  patch?: string | undefined;
  /** Files whose policies must all have been in force from the start. */
  laws?: readonly string[] | undefined;
  /** The session must have answered, and its tests must have passed on the files that it left. */
  requireTests?: boolean | undefined;
}

type Part = "signature" | "files" | "journal" | "patch" | "policies" | "tests";

export interface ReceiptCheck {
  type: "receipt";
  ok: boolean;
  /** What was checked. Whatever is not listed is only what the signer said. */
  checked: Part[];
  findings: { part: Part; message: string }[];
  key_id: string;
  /** Null unless the signature holds. */
  claims: ReceiptClaims | null;
}

const Statement = z.object({
  _type: z.literal(STATEMENT_TYPE),
  predicateType: z.literal(PREDICATE_TYPE),
  predicate: ReceiptClaims,
});

const TESTS_LACK = {
  failed: "the tests did not all pass",
  outdated: "the files changed after the tests last ran, or may have",
  not_run: "the session ran no tests with --verify",
};

function claimsIn(payload: Buffer): ReceiptClaims {
  try {
    return Statement.parse(JSON.parse(payload.toString())).predicate;
  } catch {
    throw badInput(
      `the signature holds, but it is of no statement of the type ${PREDICATE_TYPE}; check the file, or upgrade lawful`,
    );
  }
}

async function filesFindings({ trees, tests }: ReceiptClaims, directory: string): Promise<string[]> {
  const problem = directoryProblem(directory);
  if (problem !== null) throw badInput(`${problem}; name the checkout`);
  const signed = trees.after?.files;
  if (!signed)
    return [
      "the receipt binds no files: the session only read, had checkpoints off, or its last checkpoint is missing",
    ];
  const found = await directoryDigest(directory).catch((error: unknown) => {
    throw badInput(`${directory} cannot be checked: ${messageOf(error)}`);
  });
  if (found.sha256 === signed.sha256) return tests.standing === "outdated" ? [TESTS_LACK.outdated] : [];
  const how =
    found.count === signed.count
      ? "a name, a content or an executable bit differs"
      : `it has ${counted(found.count, "file")}, and the session left ${signed.count}`;
  return [`${directory} does not hold the files that the session left: ${how}`];
}

async function journalFindings({ journal, subagents }: ReceiptClaims, file: string): Promise<string[]> {
  const source = await openExport(file);
  if (source.redacted)
    throw badInput("a redacted export has a chain of its own; give one made without --redact");
  const audit = await (await import("../replay.ts")).auditJournal(source, {
    head: journal.head ?? undefined,
  });
  const heads = new Map(audit.children?.map(({ session_id, head }) => [session_id, head]));
  const changed = subagents.filter(({ session_id, head }) => heads.get(session_id) !== head);
  return [
    ...audit.findings.map(({ sequence, message }) => `event ${sequence}: ${message}`),
    ...changed.map(
      ({ session_id }) => `the journal of the subagent ${session_id} is not the one that was signed`,
    ),
    ...(audit.ok || audit.findings.length > 0 ? [] : [`its audit ends as ${audit.verdict}`]),
  ];
}

async function patchFindings({ patch }: ReceiptClaims, file: string): Promise<string[]> {
  const sum = createHash("sha256");
  try {
    for await (const chunk of createReadStream(file)) sum.update(chunk);
  } catch (error) {
    throw badInput(`cannot read ${file} (${messageOf(error)}); check the path`);
  }
  if (patch === null) return ["the receipt binds no patch"];
  if (sum.digest("hex") !== patch.sha256) return [`${file} is not the patch that was signed`];
  return patch.complete ? [] : [`${file} is the signed patch, and lacks some of the session's changes`];
}

async function policyFindings({ policies }: ReceiptClaims, files: readonly string[]): Promise<string[]> {
  const { loadPolicyFile } = await import("../../features/policies/load.ts");
  const { policyHashes } = await import("../../features/policies/set.ts");
  const findings: string[] = [];
  for (const file of files) {
    const { source, policies: named } = await loadPolicyFile(path.resolve(file)).catch((error: unknown) => {
      throw badInput(messageOf(error));
    });
    for (const { name, sha256 } of policyHashes({
      entries: named.map((each) => ({ ...each, source, lacksCode: false })),
    })) {
      const signed = policies.find((policy) => policy.sha256 === sha256);
      if (signed === undefined)
        findings.push(
          `${name} of ${file} was not in force${policies.some((policy) => policy.name === name) ? " as it is written now" : ""}`,
        );
      else if (!signed.from_start)
        findings.push(`${name} of ${file} came into force only after calls had run`);
    }
  }
  return findings;
}

function testFindings({ status, tests: { standing } }: ReceiptClaims): string[] {
  return [
    ...(status === "answered" ? [] : [`the session's status is ${status}`]),
    ...(standing === "passed" ? [] : [TESTS_LACK[standing]]),
  ];
}

/** `envelope` is the parsed JSON of a receipt. */
export async function checkEnvelope(envelope: unknown, options: ReceiptCheckOptions): Promise<ReceiptCheck> {
  checkOptionNames("checkReceipt", options, ["key", "cwd", "journal", "patch", "laws", "requireTests"]);
  const { cwd, journal, patch, laws, requireTests } = options;
  const key = keyFrom(options.key, "public");
  const payload = verifiedPayload(envelope, key);
  const claims = payload && claimsIn(payload);
  const results: [Part, string[]][] = [
    ["signature", claims ? [] : ["this key did not sign the receipt, or the receipt was changed"]],
  ];
  if (claims && cwd !== undefined) results.push(["files", await filesFindings(claims, cwd)]);
  if (claims && journal !== undefined) results.push(["journal", await journalFindings(claims, journal)]);
  if (claims && patch !== undefined) results.push(["patch", await patchFindings(claims, patch)]);
  if (claims && laws !== undefined) results.push(["policies", await policyFindings(claims, laws)]);
  if (claims && requireTests) results.push(["tests", testFindings(claims)]);
  const findings = results.flatMap(([part, messages]) => messages.map((message) => ({ part, message })));
  const checked = results.map(([part]) => part);
  return { type: "receipt", ok: findings.length === 0, checked, findings, key_id: keyIdOf(key), claims };
}
