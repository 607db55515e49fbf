import { spawn } from "node:child_process";
import { buildSync } from "esbuild";
import { expect, test } from "vitest";
import { SCHEMA_VERSION } from "../../engine/adapters/sqlite/open.ts";
import { withDatabase } from "../support/journal.ts";
import { follow, project, ROOT, until } from "../support/project.ts";

test("16 processes create a home at once", async () => {
  const p = await project();

  // Each loads its code first, and opens the home only when all are ready.
  const opener = `
    import { openDatabase } from "./engine/adapters/sqlite/open.ts";
    process.stdin.resume().on("end", async () => (await openDatabase(process.env.LAWFUL_HOME)).close());
    console.log("ready");`;
  const built = buildSync({
    stdin: { contents: opener, resolveDir: ROOT },
    bundle: true,
    write: false,
    platform: "node",
    packages: "external",
  });
  const openers = Array.from({ length: 16 }, () =>
    follow(spawn(process.execPath, ["-e", built.outputFiles[0].text], { cwd: ROOT, env: p.env })),
  );
  await until("all are ready", () => openers.every(({ seen }) => seen.stdout !== "" || seen.code !== null));
  for (const { child } of openers) child.stdin.end();
  for (const { done } of openers) (await done).exits(0);

  expect(withDatabase(p.home, (db) => db.pragma("user_version", { simple: true }))).toBe(SCHEMA_VERSION);
});
