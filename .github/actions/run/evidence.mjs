// Writes the patch, the journal, the report, the receipt and the job's summary.
import { spawnSync } from "node:child_process";
import { createPublicKey, generateKeyPairSync } from "node:crypto";
import { appendFileSync, closeSync, mkdirSync, openSync, readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import { built, home, ignoreWorkflowCommands, SESSION, setOutput } from "./shared.mjs";
import { summaryOf } from "./summary.mjs";

const { INPUT_SIGNING_KEY, ...env } = process.env;
const folder = path.join(env.WORK, "evidence");
const at = (name) => path.join(folder, name);

/** With no `file`, it prints to the log. A failure fails the step, after the other files have been written. */
function lawful(args, file) {
  const output = file === undefined ? 1 : openSync(at(file), "w");
  const { status } = spawnSync(process.execPath, [built("cli.js"), ...args], {
    env: { ...env, LAWFUL_HOME: home },
    stdio: ["ignore", output, 1],
  });
  if (file !== undefined) closeSync(output);
  if (status !== 0) process.exitCode = 1;
}

ignoreWorkflowCommands();
mkdirSync(folder);
setOutput("folder", folder);
lawful(["diff", SESSION], "change.patch");
lawful(["export", SESSION, "--changes"], "journal.jsonl");
lawful(["replay", SESSION, "--html", at("report.html")]);

const { checkReceipt, openEngine } = await import(built("index.js"));
const engine = await openEngine({ home, env });
try {
  const key =
    INPUT_SIGNING_KEY.trim() ||
    generateKeyPairSync("ed25519").privateKey.export({ type: "pkcs8", format: "pem" });
  const envelope = await engine.receipt(SESSION, { key });
  const publicKey = createPublicKey(key).export({ type: "spki", format: "pem" });
  const { claims } = await checkReceipt(envelope, { key: publicKey });
  writeFileSync(at("receipt.json"), `${JSON.stringify(envelope)}\n`);
  setOutput("status", claims.status);
  setOutput("public-key", publicKey.trim());
  appendFileSync(env.GITHUB_STEP_SUMMARY, summaryOf(claims, readFileSync(at("change.patch"), "utf8")));
} catch (error) {
  console.log(`lawful: ${error.message}`);
  appendFileSync(env.GITHUB_STEP_SUMMARY, "## lawful: no receipt\n\nThe step's log says why.\n");
  process.exitCode = 1;
} finally {
  await engine.close();
}
