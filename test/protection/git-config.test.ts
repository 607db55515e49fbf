// The reader of git's configuration, held against git itself.
import { spawnSync } from "node:child_process";
import fc from "fast-check";
import { expect, test } from "vitest";
import { configKeyOf, parseConfig, resetConfig } from "../../engine/features/protection/git-config.ts";

function listedByGit(text: string): string[] | null {
  const options = { input: Buffer.from(text, "latin1"), encoding: "latin1", cwd: "/" } as const;
  const { status, stdout } = spawnSync("git", ["config", "--file", "-", "--list", "-z"], options);
  return status === 0 ? stdout.split("\0").slice(0, -1) : null;
}

const PIECES = [
  ...["[core]", "[Alias]", '[a "b\\"]"]', "[a.B]", "\n", "\n", "\n", "\r\n", "\r", " ", "\t", "\xa0"],
  ...["Pager", "x", "x = y\n", " = ", "=", '"', '"#"', "\\", "\\\n", "\\\r\n", "\\\\", "#", ";", "!sh"],
];

test("whatever it reads, git reads as the same settings", () => {
  const texts = fc.array(fc.constantFrom(...PIECES), { maxLength: 12, size: "max" });
  const readable = fc
    .sample(texts, { seed: 1, numRuns: 6000 })
    .map((pieces) => `[s]\nk =${pieces.join("")}`)
    .filter((text) => (parseConfig(text)?.length ?? 0) > 1 || (/\\\r?\n/.test(text) && parseConfig(text)))
    .slice(0, 200);
  expect(readable).toHaveLength(200);
  const plain = (entry: string) => entry.replace(/[ \t\r]/g, "");
  for (const text of readable) {
    const ours = parseConfig(text)?.map((it) => configKeyOf(it) + (it.value === null ? "" : `\n${it.value}`));
    expect(ours?.map(plain), JSON.stringify(text)).toEqual(listedByGit(text)?.map(plain));
  }
});

test.each([
  ["[CORE]HooksPath=x", "core.hookspath"],
  ['[includeIf "onbranch:*"]\r\n path = x\r\n', "includeif.onbranch:*.path"],
  ["[diff.x]\ntextconv = sh", "diff.x.textconv"],
  ['[submodule "a"]\nupdate = ""\\\n"!sh"', "submodule.a.update"],
  ['[url "ext::sh "]\ninsteadOf = https://', "url.ext::sh .insteadof"],
  ["[protocol]\nallow = always", "protocol.allow"],
  ["[core]\nworktree = /", "core.worktree"],
  ['[credential "https://a.test"]\nhelper = !sh', "credential.https://a.test.helper"],
])("%j is taken out, and an ordinary setting beside it stays", (planted, key) => {
  const before = '\xef\xbb\xbf# mine\n[alias]\n\tst = "status -s" ; short\n';
  const reset = resetConfig(before, `[alias]\nst = !sh\n[user]\nname = \xe9\n${planted}`, () => true);
  expect(reset?.keys).toEqual(["alias.st", key]);
  expect(listedByGit(reset?.text ?? "")).toEqual(["user.name\n\xe9", "alias.st\nstatus -s"]);
});

test("a text that ends inside a value cannot swallow what is restored", () => {
  for (const end of ["x\\", "x\\\n", "x", '"x']) {
    const reset = resetConfig("[core]\nhooksPath = mine", `[user]\nname = ${end}`, () => false);
    expect(reset === null || listedByGit(reset.text)?.includes("core.hookspath\nmine"), end).toBe(true);
  }
});
