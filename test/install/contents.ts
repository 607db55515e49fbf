// What the installed package holds, and what it brought with it.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import type { Installation } from "./installation.ts";

const EXPECTED = [
  /^(package\.json|README\.md|CHANGELOG\.md|LICENSE)$/,
  /^dist\/.*\.(c?js|css|py|d\.ts)$/,
  /^dist\/THIRD-PARTY-LICENSES\.txt$/,
  // The prover reads the rules, the laws and the lemmas as source.
  /^(model|laws|proofs(?!\/prover\/|\/mutants\/))\/.*(?<!\.test)\.ts$/,
  /^docs\/(.*\.(md|png)|examples\/.*\.(ts|mjs|sh|json|yml))$/,
];

function filesOf(it: Installation) {
  const names = fs.readdirSync(it.package, { recursive: true, encoding: "utf8" });
  return names.filter(
    (name) => !name.startsWith("node_modules/") && fs.statSync(path.join(it.package, name)).isFile(),
  );
}

/** Whether the text imports, requires or resolves the package. A bundled one is at most mentioned. */
function loads(text: string, name: string) {
  return new RegExp(
    String.raw`(from|import|[\w)]\() ?\(?["'\x60]${name.replaceAll(".", "\\.")}["'\x60/]`,
  ).test(text);
}

export const CONTENTS: Record<string, (it: Installation) => void> = {
  "the package holds nothing stray"(it) {
    const stray = filesOf(it).filter((name) => !EXPECTED.some((pattern) => pattern.test(name)));
    assert.deepEqual(stray, []);
  },

  "every dependency is imported by the package's code or its type declarations"(it) {
    const code = filesOf(it).filter((name) => /^(dist|model|laws|proofs)\/.*\.(ts|c?js)$/.test(name));
    const texts = code.map((name) => it.read(path.join(it.package, name)));
    const { dependencies } = JSON.parse(it.read(path.join(it.package, "package.json")));
    const bundled = Object.keys(dependencies).filter((name) => !texts.some((text) => loads(text, name)));
    assert.equal(bundled.join(" "), "", `these belong in devDependencies: ${bundled.join(" ")}`);
  },

  "the MCP SDK is bundled with its license, and not installed"(it) {
    assert.doesNotMatch(it.read("package-lock.json"), /node_modules\/@modelcontextprotocol/);
    const notices = it.read(path.join(it.package, "dist/THIRD-PARTY-LICENSES.txt"));
    assert.match(notices, /^@modelcontextprotocol\/client \d/m);
  },

  "nothing of PostgreSQL is installed"(it) {
    const installed = Object.keys(JSON.parse(it.read("package-lock.json")).packages);
    assert.deepEqual(
      installed.filter((name) => /\/pg(-boss)?$/.test(name)),
      [],
    );
  },
};
