// The manual's CI script goes by the project's tests, and not by the model's word.

import { spawn } from "node:child_process";
import { generateKeyPairSync } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { COMMAND, follow, project, ROOT } from "../support/project.ts";

const example = (name: string) => path.join(ROOT, "docs/examples", name);

test.each([
  { when: "the model fixes the test", replies: fs.readFileSync(example("demo/replies.json")), code: 0 },
  { when: "the model only says so", replies: '[{"text": "Fixed."}]', code: 1 },
])("the CI script exits with $code when $when", async ({ replies, code }) => {
  const { root, cwd, env, write, lawful } = await project();
  fs.cpSync(example("demo/project"), cwd, { recursive: true });
  fs.symlinkSync(COMMAND, path.join(root, "lawful"));
  write("../replies.json", replies);
  fs.cpSync(cwd, path.join(root, "fresh"), { recursive: true });

  const args = [example("ci/fix.sh"), "fix it", "script/../replies.json", "../out"];
  const job = spawn("bash", args, { cwd, env: { ...env, PATH: `${root}:${env.PATH}` } });
  expect((await follow(job).done).exits(code).stdout).toContain("Audit passed");
  expect(fs.readdirSync(path.join(root, "out"))).toEqual([
    "change.patch",
    "events.jsonl",
    "journal.jsonl",
    "report.html",
  ]);

  const { privateKey, publicKey } = generateKeyPairSync("ed25519");
  write("../private.pem", privateKey.export({ type: "pkcs8", format: "pem" }));
  write("../public.pem", publicKey.export({ type: "spki", format: "pem" }));
  write("../out/receipt.json", (await lawful("receipt", "ci", "--key", "../private.pem")).exits(0).stdout);
  const later = spawn("bash", [example("ci/check.sh"), "../out", "../public.pem"], {
    cwd: path.join(root, "fresh"),
    env: { PATH: `${root}:${env.PATH}`, HOME: "/nowhere" },
  });
  expect((await follow(later).done).exits(code).stdout).toContain(
    code === 0 ? "The receipt holds" : "tests: ",
  );
});
