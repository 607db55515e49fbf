// Puts what a release stored back at the paths that its journals name.
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import net from "node:net";
import path from "node:path";
import { gunzipSync } from "node:zlib";
import { onTestFinished } from "vitest";
import { type PostgresServer, sql } from "./postgres-server.ts";
import { Ended, project, ROOT, until } from "./project.ts";
import type { Script } from "./strict-provider.ts";

export const RELEASE = "0.1.0";
export const frozen = (name: string) => path.join(ROOT, "test/frozen", RELEASE, name);

/** Other test processes need the same folder. An abstract socket is a lock that ends with its process. */
async function lockFolder(folder: string) {
  const lock = net.createServer();
  const take = () => once(lock.listen(`\0${folder}`), "listening").catch(() => false);
  await until(`${folder} is free`, take, 140_000);
  onTestFinished(async () => {
    fs.rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
    await once(lock.close(), "close");
  });
}

async function restoreDatabase(server: PostgresServer) {
  const url = await server.newDatabase();
  const dump = gunzipSync(fs.readFileSync(frozen("postgres.sql.gz"))).toString();
  // These two lines are commands of psql.
  await sql(url, dump.replace(/^\\(un)?restrict .*$/gm, ""));
  return url;
}

/** The released home and its project, on SQLite or on this server. */
export async function releasedHome(script: Script, server?: PostgresServer) {
  const root = `/tmp/lawful-frozen-${RELEASE}`;
  await lockFolder(root);
  fs.rmSync(root, { recursive: true, force: true });
  fs.mkdirSync(root, { mode: 0o700 });
  const archive = frozen(server ? "postgres.tar.gz" : "sqlite.tar.gz");
  execFileSync("tar", ["-xzf", archive, "--no-same-owner", "-C", root]);

  const p = await project(script);
  const home = path.join(root, "home");
  const env = { LAWFUL_HOME: home, ...(server && { LAWFUL_DATABASE_URL: await restoreDatabase(server) }) };
  return {
    home,
    env: { ...p.env, ...env },
    provider: p.provider,
    read: (name: string) => fs.readFileSync(path.join(root, "project", name), "utf8"),
    /** A database that has just started honours the crashed owner's lease for one more term. */
    async lawful(...args: string[]) {
      let ended = new Ended();
      await until("the session is free", async () => {
        ended = await p.start(args, env).done;
        return ended.code !== 4;
      });
      return ended;
    },
  };
}
