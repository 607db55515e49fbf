// `receipt`: signs what a session shows, or checks such a receipt.
import { createReadStream, realpathSync, statSync } from "node:fs";
import path from "node:path";
import { checkEnvelope, type ReceiptCheck } from "../../audit/receipt/check.ts";
import type { ReceiptClaims } from "../../audit/receipt/statement.ts";
import { decodeText } from "../../base/decode.ts";
import { badInput, messageOf } from "../../base/errors.ts";
import { counted, oneLine } from "../../base/text.ts";
import { dollars } from "../../views/cost.ts";
import { print, printJson, printStderr, printTable } from "./output.ts";
import type { ReceiptFlags } from "./receipt-flags.ts";
import { withReadOnlyEngine } from "./sessions.ts";

const MAX_FILE_BYTES = 64 * 1024 * 1024;

const TESTS = { passed: "passed", failed: "FAILED", outdated: "ran on OTHER files", not_run: "not run" };

async function textIn(file: string, what: string): Promise<string> {
  try {
    const chunks: Buffer[] = await createReadStream(file, { end: MAX_FILE_BYTES }).toArray();
    return decodeText(Buffer.concat(chunks));
  } catch (error) {
    // A key that is given in place of its path must not reach a log.
    if (file.includes("KEY-----")) throw badInput("--key takes a file, not the key itself");
    throw badInput(`cannot read the ${what} ${file} (${messageOf(error)}); check the path`);
  }
}

function claimRows(claims: ReceiptClaims): string[][] {
  const { journal, subagents, trees, policies, approvals, tests, cost_usd: cost } = claims;
  const listed = (items: string[]) => items.join(", ") || "none";
  const answerOf = (approved: boolean | null) =>
    approved === null ? "unanswered" : approved ? "approved" : "denied";
  return [
    ["Session", `${journal.session_id}: ${claims.status}, with ${counted(subagents.length, "subagent")}`],
    ["Signed", `${claims.issued_at}${claims.imported ? ", for an IMPORTED journal" : ""}`],
    ["Tests", TESTS[tests.standing] + (tests.command === null ? "" : `: ${tests.command}`)],
    ["Files", trees.after?.files ? `${trees.after.files.count}, ${trees.after.files.sha256}` : "not bound"],
    [
      "Policies",
      listed(policies.map(({ name, from_start }) => (from_start ? name : `${name} (added later)`))),
    ],
    [
      "Approvals",
      listed(
        approvals.map(({ law, approved, by }) => `${law} ${answerOf(approved)}${by ? ` by ${by}` : ""}`),
      ),
    ],
    [
      "Sandbox",
      listed(
        claims.confinement.map(({ mechanism, network }) =>
          network ? `${mechanism} (network ${network})` : mechanism,
        ),
      ),
    ],
    ["Models", listed(claims.models)],
    ["Cost", cost === null ? "unknown" : dollars(cost)],
    ...claims.not_checked.map((message) => ["Not audited", message]),
  ].map((row) => row.map(oneLine));
}

function printCheck({ ok, checked, findings, claims }: ReceiptCheck): void {
  if (claims !== null) printTable(claimRows(claims));
  for (const { part, message } of findings) print(`${part}: ${message}`, "bad");
  print(
    ok ? `The receipt holds. Checked: ${checked.join(", ")}.` : "The receipt does not hold.",
    ok ? "good" : "bad",
  );
}

async function checkCommand(file: string, flags: ReceiptFlags): Promise<number> {
  const { cwd, journal, patch, laws, requireTests } = flags;
  const [text, key] = [await textIn(file, "receipt"), await textIn(flags.key, "key")];
  let envelope: unknown;
  try {
    envelope = JSON.parse(text);
  } catch {
    throw badInput(`${file} is not whole JSON; give what "lawful receipt" printed`);
  }
  const result = await checkEnvelope(envelope, { key, cwd, journal, patch, laws, requireTests });
  if (flags.json) printJson(result);
  else printCheck(result);
  return result.ok ? 0 : 1;
}

/** The sandbox hides the home. Any other file that was there during the run may have been in reach. */
function mayHaveBeenRead(
  keyFile: string,
  home: string,
  lastActive: string,
  { confinement }: ReceiptClaims,
): boolean {
  const stats = statSync(keyFile);
  if (!stats.isFile() || stats.mtime.toISOString() > lastActive) return false;
  const isConfined = confinement.every(({ mechanism }) => mechanism !== "off");
  return !(isConfined && realpathSync(keyFile).startsWith(realpathSync(home) + path.sep));
}

async function signCommand(reference: string, keyFile: string): Promise<number> {
  const pem = await textIn(keyFile, "key");
  return withReadOnlyEngine(async (engine) => {
    const { store, row } = await engine.find(reference);
    const { home } = engine.host;
    const { envelope, claims } = await (await import("../../audit/receipt/issue.ts")).issueReceipt(
      store,
      row,
      home,
      pem,
    );
    printJson(envelope);
    if (mayHaveBeenRead(keyFile, home, row.updatedAt, claims))
      printStderr(
        `! the session's commands could have read ${keyFile}; bring the key in only after the run`,
        "warning",
      );
    if (!claims.trees.after?.files)
      printStderr("! the receipt binds no files, so --check --cwd will fail", "warning");
    return 0;
  });
}

export async function receiptCommand(reference: string | undefined, flags: ReceiptFlags): Promise<number> {
  if (flags.check !== undefined && reference === undefined) return checkCommand(flags.check, flags);
  if (reference === undefined || flags.check !== undefined)
    throw badInput('give either a session to sign or --check FILE; see "lawful receipt --help"');
  if (flags.cwd ?? flags.journal ?? flags.patch ?? flags.laws ?? flags.requireTests)
    throw badInput("--cwd, --journal, --patch, --laws and --require-tests go only with --check");
  return signCommand(reference, flags.key);
}
