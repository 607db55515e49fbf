// A real PostgreSQL of one's own, on loopback in a scratch folder. It needs no test runner, so benchmarks use it too.
import { type ChildProcess, execFile, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import net from "node:net";
import { tmpdir } from "node:os";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import pg from "pg";

export const PASSWORD = "sesame-4f9c1d";
export const HOW_TO_GET_POSTGRES =
  'PostgreSQL is missing; run "apt-get install postgresql", or put its initdb and postgres on the PATH';

const DEBIAN = "/usr/lib/postgresql";
const START_MS = 60_000;
const SIGNALS = { fast: "INT", immediate: "QUIT" };
/** Runs the server until a signal's name is read. The input also ends when the starter dies, however it does. */
const KEEPER = '"$@" & read signal; kill -"$signal" $! 2>/dev/null || kill -QUIT $!; wait $!';

function findPrograms(): string | undefined {
  const versions = fs.existsSync(DEBIAN) ? fs.readdirSync(DEBIAN).sort((a, b) => Number(b) - Number(a)) : [];
  const onPath = (process.env.PATH ?? "").split(path.delimiter);
  return [...versions.map((version) => path.join(DEBIAN, version, "bin")), ...onPath].find((folder) =>
    ["initdb", "postgres"].every((program) => fs.existsSync(path.join(folder, program))),
  );
}

const PROGRAMS = findPrograms();
export const hasPostgres = PROGRAMS !== undefined;

/** The options for `spawn`, as PostgreSQL and PgBouncer refuse to run as root. */
export function unprivileged(): { uid: number; gid: number } | undefined {
  if (process.getuid?.() !== 0) return undefined;
  const id = (flag: string) => Number(execFileSync("id", [flag, "nobody"]));
  return { uid: id("-u"), gid: id("-g") };
}

export async function freePort(): Promise<number> {
  const server = net.createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as net.AddressInfo;
  await once(server.close(), "close");
  return port;
}

/** One statement, or several without values, on a connection of its own. */
export async function sql<Row = Record<string, unknown>>(url: string, text: string, values?: unknown[]) {
  const client = new pg.Client(url).on("error", () => {});
  await client.connect();
  try {
    return (await client.query(text, values)).rows as Row[];
  } finally {
    await client.end();
  }
}

export class PostgresServer {
  port = 0;
  log = "";
  readonly #fsync: boolean;
  #folder = "";
  #keeper: ChildProcess | undefined;
  #databases = 0;

  constructor({ fsync = false } = {}) {
    this.#fsync = fsync;
  }

  url(database = "postgres"): string {
    return `postgres://lawful:${PASSWORD}@127.0.0.1:${this.port}/${database}`;
  }

  /** Gives its URL. */
  async newDatabase(options = ""): Promise<string> {
    const name = `test_${++this.#databases}`;
    await sql(this.url(), `CREATE DATABASE ${name} ${options}`);
    return this.url(name);
  }

  #spawning() {
    return { cwd: this.#folder, env: { PATH: process.env.PATH }, ...unprivileged() };
  }

  async #create(programs: string): Promise<void> {
    this.#folder = fs.mkdtempSync(path.join(tmpdir(), "lawful-postgres-"));
    const user = unprivileged();
    if (user) fs.chownSync(this.#folder, user.uid, user.gid);
    fs.writeFileSync(path.join(this.#folder, "password"), PASSWORD, { mode: 0o644 });
    const flags = "-D data -U lawful --pwfile password -A scram-sha-256 -E UTF8 --no-locale --no-sync";
    await promisify(execFile)(path.join(programs, "initdb"), flags.split(" "), this.#spawning());
    this.port = await freePort();
  }

  /** After a stop, it has the same port and data. */
  async start(): Promise<void> {
    if (PROGRAMS === undefined) throw new Error(HOW_TO_GET_POSTGRES);
    if (this.#keeper !== undefined) return;
    if (this.#folder === "") await this.#create(PROGRAMS);
    const settings = {
      listen_addresses: "127.0.0.1",
      port: this.port,
      unix_socket_directories: "",
      max_connections: 200,
      fsync: this.#fsync,
    };
    const flags = Object.entries(settings).map(([name, value]) => `--${name}=${value}`);
    const command = [path.join(PROGRAMS, "postgres"), "-D", "data", ...flags];
    this.#keeper = spawn("sh", ["-c", KEEPER, "sh", ...command], this.#spawning());
    this.#keeper.stderr?.on("data", (text) => (this.log = (this.log + text).slice(-20_000)));

    for (const deadline = performance.now() + START_MS; performance.now() < deadline; await sleep(25)) {
      if (await sql(this.url(), "SELECT").catch(() => false)) return;
    }
    throw new Error(`PostgreSQL did not start:\n${this.log}`);
  }

  /** "immediate" is a crash: the next start recovers from the log. */
  async stop(mode: keyof typeof SIGNALS = "fast"): Promise<void> {
    const keeper = this.#keeper;
    this.#keeper = undefined;
    if (keeper === undefined || keeper.exitCode !== null || keeper.signalCode !== null) return;
    keeper.stdin?.end(`${SIGNALS[mode]}\n`);
    await once(keeper, "exit");
  }

  /** Stops it and removes its data. */
  async end(): Promise<void> {
    await this.stop("immediate");
    if (this.#folder !== "") fs.rmSync(this.#folder, { recursive: true, force: true });
  }
}
