// A database that cannot be used is refused with the cause and the fix, and without its password.
import { spawn } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { inspect } from "node:util";
import { expect, test } from "vitest";
import { openEngine } from "../../engine/index.ts";
import { describeOnPostgres, freePort, PASSWORD, sql } from "../support/postgres.ts";
import { follow, project, ROOT } from "../support/project.ts";
import { MODELS, say } from "../support/strict-provider.ts";

describeOnPostgres("a database that cannot be used", (server) => {
  test("each cause has its fix, from the command and from the library", async () => {
    const it = await project();
    const [good, newer] = [await server.newDatabase(), await server.newDatabase()];
    await sql(newer, "CREATE SCHEMA lawful; CREATE TABLE lawful.version AS SELECT 99 AS number");
    await sql(good, `CREATE USER guest PASSWORD '${PASSWORD}'`);
    const closed = `127.0.0.1:${await freePort()}`;
    const cases: [url: string, told: RegExp][] = [
      [good.replace("postgres:", "mysql:"), /must be a URL such as/],
      [good.replace(PASSWORD, `a/${PASSWORD}`), /malformed URL/],
      [`postgres://${closed}/${PASSWORD}@${closed}/name`, /malformed URL/],
      [`postgres://${closed}/name?password=a@${PASSWORD}`, /malformed URL/],
      [`postgres://${closed}/name?password=${PASSWORD}`, /ECONNREFUSED.*check that it is up/],
      [good.replace(PASSWORD, `${PASSWORD}x`), /authentication failed.*correct the user and the password/],
      [server.url("absent"), /does not exist.*create that database/],
      [good.replace("//lawful", "//guest"), /permission denied.*grant this user CREATE/],
      [`${good}?sslrootcert=${it.at("absent.pem")}`, /absent\.pem.*the URL is right/],
      [`${good}?options=-c%20synchronous_commit%3Doff`, /synchronous_commit off.*turn it on/],
      [await server.newDatabase("ENCODING LATIN1 TEMPLATE template0"), /use a database in UTF8/],
      [newer, /has format 99.*upgrade lawful/],
    ];
    for (const [database, told] of cases) {
      const { stdout, stderr } = (await it.run("--database", database)).exits(2);
      expect(stderr).toMatch(told);
      const listing = openEngine({ home: it.home, env: it.env, database }).then((engine) =>
        engine.sessions(),
      );
      const error = await listing.catch((thrown) => thrown);
      expect(error.code).toBe(database === newer ? "journal_unreadable" : "bad_input");
      expect(stdout + stderr + inspect(error, { depth: 9 })).not.toContain(PASSWORD);
    }
    expect(it.provider.requests).toEqual([]);
  });
});

test("without the packages SQLite works, and a database asks for them", async () => {
  const it = await project([say("Done.")]);
  const installed = (name: string) => path.join(it.root, "lawful", name);
  for (const name of ["dist", "package.json"])
    fs.cpSync(path.join(ROOT, name), installed(name), { recursive: true });
  fs.mkdirSync(installed("node_modules"));
  for (const name of fs.readdirSync(path.join(ROOT, "node_modules")).filter((each) => !/^pg/.test(each)))
    fs.symlinkSync(path.join(ROOT, "node_modules", name), installed(`node_modules/${name}`));
  const lawful = (...args: string[]) =>
    follow(spawn(process.execPath, [installed("dist/cli.js"), ...args], { cwd: it.cwd, env: it.env })).done;

  (await lawful("run", "the task", "--model", MODELS.chat)).exits(0);
  const refused = await lawful("sessions", "--database", `postgres://127.0.0.1:${await freePort()}/name`);
  expect(refused.exits(2).stderr).toContain("npm install pg pg-boss@12");
});
