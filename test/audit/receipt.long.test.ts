import { execFileSync } from "node:child_process";
import { generateKeyPairSync } from "node:crypto";
import fs from "node:fs";
import Database from "better-sqlite3";
import { expect, test } from "vitest";
import { checkReceipt } from "../../engine/index.ts";
import { project } from "../support/project.ts";
import { call, say } from "../support/strict-provider.ts";

const bash = (command: string) => call("bash", { command });
const POLICIES = `import { command, policy, tool } from "lawful/laws";
export { no_push_to_main } from "lawful/policies";
export const large = policy({ says: "no large refund", deny: tool("refund", ({ amount }) => amount > 100) });
export const deploys = policy({ says: "ask first", ask: command("touch deployed") });`;

async function signing(script, files = {}) {
  const it = await project(script, files);
  const pair = generateKeyPairSync("ed25519");
  const key = pair.publicKey.export({ type: "spki", format: "pem" });
  it.write("../public.pem", key);
  const sh = (command: string) =>
    execFileSync("bash", ["-ec", command], { cwd: it.cwd, env: it.env, stdio: "pipe" });
  const receipt = () => {
    it.write("../private.pem", pair.privateKey.export({ type: "pkcs8", format: "pem" }));
    return it.lawful("receipt", "main", "--key", "../private.pem");
  };
  async function sign() {
    const { last: envelope, stdout } = (await receipt()).exits(0);
    it.write("../receipt.json", stdout);
    const check = (options = {}) => checkReceipt(envelope, { key, ...options });
    const findings = async (options) =>
      (await check(options)).findings.map(({ message }) => message).join("\n");
    return { envelope, check, findings };
  }
  return { ...it, sh, key, receipt, sign };
}

test("a fresh clone of the commit is the tested tree, and any change that git would see is not", async () => {
  const it = await signing(
    [
      bash(
        "printf 'a\\r\\nb\\r\\n' > new.txt; echo x > run.bat; mkdir empty; chmod 600 exact.bin; ln -s new.txt link",
      ),
      call("write_file", { path: "out/ignored.log", content: "x" }),
      say("Done."),
    ],
    {
      ".gitignore": "out/\n*.gen\n",
      ".gitattributes": "* text=auto\n*.bat eol=crlf\n*.bin binary\n",
      "exact.bin": "a\r\n",
      "tracked.gen": "1\n",
    },
  );
  it.sh("git init -q; git config user.name t; git config user.email t@example.test; git add -Af");
  (await it.run("--verify", "test -e exact.bin")).exits(0);
  const { findings, check } = await it.sign();
  it.sh("git add -A; git commit -qm one");

  const afterCloning = (command: string) => {
    it.sh(`rm -rf ../clone; umask 002; git clone -q . ../clone; cd ../clone; ${command}`);
    return findings({ cwd: it.at("../clone"), requireTests: true });
  };
  expect(await afterCloning("mkdir -p out more; echo y > out/built")).toBe("");
  expect([it.read("../clone/new.txt"), it.read("../clone/run.bat")]).toEqual(["a\nb\n", "x\r\n"]);
  for (const change of [
    "echo a > exact.bin",
    "chmod +x new.txt",
    "echo 2 > tracked.gen",
    "echo 2 > forced.gen; git add -f forced.gen",
    "ln -sf run.bat link",
    "rm run.bat",
  ])
    expect([change, await afterCloning(change)]).toEqual([
      change,
      expect.stringMatching(/does not hold the files/),
    ]);
  expect((await check()).claims).toMatchObject({ status: "answered", tests: { standing: "passed" } });

  // The files are the session's own again, and no longer the tested ones.
  (await it.lawful("undo", "main")).exits(0);
  expect(await (await it.sign()).findings({ cwd: it.cwd })).toMatch(/changed after the tests/);
});

test("it binds the policies, the approvals, the patch and the journals of subagents", async () => {
  const steps = [
    bash("touch deployed"),
    call("spawn_agent", { prompt: "Help." }),
    call("agents", { action: "collect" }),
  ];
  const it = await signing(({ raw, results }) =>
    raw.includes('"content":"Help."') ? say("Helped.") : (steps[results.length] ?? say("Done.")),
  );
  it.write("../house.ts", POLICIES);
  const [{ id }] = (await it.run("--laws", "../house.ts")).exits(5).last.approvals;
  it.write("../early.jsonl", (await it.lawful("export", "main")).stdout);
  (await it.lawful("approve", id, "--reason", "It is Monday.")).exits(0);
  (await it.resume()).exits(0);
  const { check, findings } = await it.sign();
  it.write("../whole.jsonl", (await it.lawful("export", "main")).stdout);
  it.write("../change.patch", (await it.lawful("diff", "main")).stdout);
  it.write("../elsewhere/deep/house.ts", POLICIES);
  it.write("../looser.ts", POLICIES.replace("100", "900"));

  const flags = [
    "--journal",
    "../whole.jsonl",
    "--patch",
    "../change.patch",
    "--laws",
    "../elsewhere/deep/house.ts",
  ];
  const { stdout } = (
    await it.lawful("receipt", "--check", "../receipt.json", "--key", "../public.pem", ...flags)
  ).exits(0);
  expect(stdout).toContain("Checked: signature, journal, patch, policies.");
  expect((await check()).claims).toMatchObject({
    subagents: [{ head: expect.any(String) }],
    approvals: [{ id, law: "deploys", approved: true, reason: "It is Monday." }],
    confinement: [{ mechanism: "off" }],
  });
  expect(await findings({ journal: it.at("../early.jsonl") })).toMatch(/rewritten or cut short/);
  expect(await findings({ patch: it.at("../house.ts") })).toMatch(/not the patch/);
  expect(await findings({ laws: [it.at("../looser.ts")] })).toMatch(/^large of .* as it is written now/m);
  expect(await findings({ requireTests: true })).toMatch(/ran no tests/);
});

test("a damaged receipt, key or journal gets a clear error", async () => {
  const it = await signing([say("Done.")]);
  (await it.run()).exits(0);
  const { envelope, findings } = await it.sign();
  expect(await findings({ cwd: it.cwd })).toMatch(/binds no files/);
  const forged = Buffer.from(Buffer.from(envelope.payload, "base64").toString().replace("not_run", "passed"));
  expect(
    await checkReceipt({ ...envelope, payload: forged.toString("base64") }, { key: it.key }),
  ).toMatchObject({ ok: false, claims: null });

  const check = (receipt: string, key = "../public.pem") =>
    it.lawful("receipt", "--check", receipt, "--key", key);
  it.write(
    "../saved.json",
    Buffer.from(`\uFEFF${JSON.stringify(envelope, null, 2).replaceAll("\n", "\r\n")}`, "utf16le"),
  );
  (await check("../saved.json")).exits(0);
  expect(fs.existsSync(it.at("../.lawful"))).toBe(false);
  it.write("../cut.json", it.read("../receipt.json").slice(0, 100));
  expect((await check("../cut.json")).exits(2).stderr).toMatch(/not whole JSON/);
  it.write(
    "../ec.pem",
    generateKeyPairSync("ec", { namedCurve: "P-256" }).publicKey.export({ type: "spki", format: "pem" }),
  );
  expect((await check("../receipt.json", "../ec.pem")).exits(2).stderr).toMatch(/needs Ed25519/);
  expect((await it.lawful("receipt", "main", "--key", "../public.pem")).exits(2).stderr).toMatch(
    /sign with the private/,
  );

  const db = new Database(`${it.home}/journal.db`);
  db.exec("UPDATE records SET body = replace(body, 'turn.completed', 'turn.cancelled')");
  db.close();
  expect((await it.receipt()).exits(1)).toMatchObject({
    stdout: "",
    stderr: expect.stringMatching(/fails its audit at event/),
  });
});
