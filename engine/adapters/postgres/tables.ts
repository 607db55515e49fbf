// The tables on PostgreSQL, in the schema `lawful`. Texts are bytes there, since its own cannot hold a NUL.
import { MAX_COUNT } from "../../../model/common/count.ts";
import { badInput, LawfulError } from "../../base/errors.ts";
import { type Database, IDEMPOTENT, type Query } from "./database.ts";
import { redactedUrl } from "./url.ts";

const JOURNALS = `
  CREATE TABLE lawful.sessions (
    number bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    id text COLLATE "C" NOT NULL UNIQUE,
    name text UNIQUE,
    epoch bigint NOT NULL,
    position bigint NOT NULL,
    sequence bigint NOT NULL DEFAULT 0,
    head text,
    model text,
    cwd text,
    phase text,
    gist text,
    parent_id text,
    imported boolean NOT NULL,
    created_at text NOT NULL,
    updated_at text,
    deleted text -- the id that it had, while forks still inherit from it
  );
  CREATE INDEX ON lawful.sessions (parent_id) WHERE parent_id IS NOT NULL;
  CREATE TABLE lawful.inherits (session bigint, owner bigint, through bigint NOT NULL, PRIMARY KEY (session, owner));
  CREATE INDEX ON lawful.inherits (owner);
  CREATE TABLE lawful.records (
    session bigint, sequence bigint, hash text NOT NULL, body text NOT NULL, PRIMARY KEY (session, sequence)
  );
  CREATE TABLE lawful.texts (session bigint, hash text COLLATE "C", body bytea NOT NULL, PRIMARY KEY (session, hash));
  CREATE TABLE lawful.inbox (
    number bigint GENERATED ALWAYS AS IDENTITY,
    session bigint,
    key_hash bytea, -- a key may be longer than an index takes
    key bytea NOT NULL,
    body bytea, -- null once consumed; the key stays, to refuse a repeat
    starts_turn boolean NOT NULL,
    PRIMARY KEY (session, key_hash)
  );
  CREATE TABLE lawful.documents (
    number bigint GENERATED ALWAYS AS IDENTITY,
    kind text, id text, name text, body text NOT NULL, created_at text NOT NULL, updated_at text NOT NULL,
    PRIMARY KEY (id, kind),
    UNIQUE (kind, name)
  );`;

const OWNERS = `
  CREATE TABLE lawful.leases (session_id text PRIMARY KEY, token uuid, by_worker boolean, renewed_at timestamptz);
  CREATE TABLE lawful.orders (
    number bigint GENERATED ALWAYS AS IDENTITY,
    id uuid PRIMARY KEY,
    session_id text NOT NULL,
    body text NOT NULL,
    begun boolean NOT NULL DEFAULT false,
    reply text,
    expires_at timestamptz NOT NULL
  );
  CREATE INDEX ON lawful.orders (session_id);`;

const BUDGETS = `
  CREATE TABLE lawful.budgets (
    number bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    id text NOT NULL UNIQUE DEFAULT 'bdg_' || replace(gen_random_uuid()::text, '-', ''),
    subject_type text NOT NULL,
    subject_id text NOT NULL,
    currency text NOT NULL,
    hard_limit bigint,
    soft_limit bigint,
    disabled boolean NOT NULL,
    spent bigint NOT NULL DEFAULT 0,
    topped_up bigint NOT NULL DEFAULT 0,
    created_at text NOT NULL,
    updated_at text NOT NULL,
    UNIQUE (subject_type, subject_id, currency)
  );
  CREATE TABLE lawful.ledger (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    budget bigint NOT NULL REFERENCES lawful.budgets ON DELETE CASCADE,
    kind text NOT NULL,
    amount bigint NOT NULL,
    session_id text,
    sequence bigint,
    description text,
    created_at text NOT NULL
  );
  CREATE INDEX ON lawful.ledger (budget, id);

  CREATE FUNCTION lawful.keep_ledger() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    IF TG_OP = 'INSERT' THEN
      UPDATE lawful.budgets SET spent = least(spent + greatest(NEW.amount, 0), ${MAX_COUNT}),
        topped_up = topped_up + greatest(-NEW.amount, 0), updated_at = NEW.created_at
      WHERE number = NEW.budget;
    ELSIF TG_OP = 'UPDATE' OR EXISTS (SELECT FROM lawful.budgets WHERE number = OLD.budget) THEN
      RAISE 'the ledger is append-only';
    END IF;
    RETURN NULL;
  END $$;
  CREATE TRIGGER is_kept AFTER INSERT OR UPDATE OR DELETE ON lawful.ledger
    FOR EACH ROW EXECUTE FUNCTION lawful.keep_ledger();`;

const MEMORIES = `
  CREATE TABLE lawful.memories (
    number bigint GENERATED ALWAYS AS IDENTITY,
    id text PRIMARY KEY,
    name text NOT NULL,
    description text,
    status text NOT NULL DEFAULT 'active',
    version bigint NOT NULL DEFAULT 0,
    entries bigint NOT NULL DEFAULT 0,
    bytes bigint NOT NULL DEFAULT 0,
    created_at text NOT NULL,
    updated_at text NOT NULL
  );
  CREATE INDEX ON lawful.memories (name);
  CREATE TABLE lawful.memory_files (
    memory text REFERENCES lawful.memories ON DELETE CASCADE,
    path text COLLATE "C",
    hash text, -- null for a folder
    created_at text NOT NULL,
    updated_at text NOT NULL,
    content bytea NOT NULL,
    PRIMARY KEY (memory, path)
  );`;

const APPROVALS = `
  CREATE TABLE lawful.approvals (
    number bigint GENERATED ALWAYS AS IDENTITY,
    id text COLLATE "C",
    session_id text,
    root_id text NOT NULL,
    question text NOT NULL,
    asked_at bigint NOT NULL,
    expires_at bigint NOT NULL,
    served boolean NOT NULL,
    answer text,
    due_at bigint NOT NULL, -- when its session has something to record: the expiry, or 0 once it is answered
    PRIMARY KEY (id, session_id)
  );
  CREATE INDEX ON lawful.approvals (session_id);
  CREATE INDEX ON lawful.approvals (due_at);`;

const INBOX_IMAGES = "ALTER TABLE lawful.inbox ADD COLUMN images text;";

/** Each migrates the tables from one version to the next. */
const MIGRATIONS = [JOURNALS + OWNERS + BUDGETS + MEMORIES, INBOX_IMAGES + APPROVALS];

async function versionOf(query: Query, url: string): Promise<number> {
  const exists = "SELECT FROM pg_tables WHERE schemaname = 'lawful' AND tablename = 'version'";
  const rows =
    (await query(exists)).length === 0
      ? []
      : await query<{ number: number }>("SELECT number FROM lawful.version");
  const version = rows[0]?.number ?? 0;
  if (version <= MIGRATIONS.length) return version;
  throw new LawfulError(
    "journal_unreadable",
    `${redactedUrl(url)} has format ${version}, and this release reads up to format ${MIGRATIONS.length}; upgrade lawful`,
  );
}

async function checkServer({ read, url }: Database): Promise<void> {
  const settings =
    "SELECT current_setting('synchronous_commit') AS commits, current_setting('server_encoding') AS encoding";
  const [server] = await read<{ commits: string; encoding: string }>(settings);
  if (server?.commits === "off")
    throw badInput(
      `${redactedUrl(url)} has synchronous_commit off, so a crash could lose a commit; turn it on for this user`,
    );
  if (server?.encoding !== "UTF8")
    throw badInput(`${redactedUrl(url)} has the encoding ${server?.encoding}; use a database in UTF8`);
}

/** Checks what `prepare` checks, and changes nothing. */
export async function versionsOf(database: Database): Promise<{ found: number; newest: number }> {
  await checkServer(database);
  return { found: await versionOf(database.read, database.url), newest: MIGRATIONS.length };
}

/** The version is read again under the lock, as another process may have come first. */
export async function prepare(database: Database): Promise<void> {
  await checkServer(database);
  if ((await versionOf(database.read, database.url)) === MIGRATIONS.length) return;
  await database.transaction(async (query) => {
    await query("SELECT pg_advisory_xact_lock(hashtext('lawful migrations'))");
    const version = await versionOf(query, database.url);
    if (version === 0)
      await query("CREATE SCHEMA IF NOT EXISTS lawful; CREATE TABLE lawful.version AS SELECT 0 AS number");
    for (const migration of MIGRATIONS.slice(version)) await query(migration);
    await query("UPDATE lawful.version SET number = $1", [MIGRATIONS.length]);
  }, IDEMPOTENT);
}

/** For the session whose id is the first value. */
export const NUMBER_OF_ID = "(SELECT number FROM lawful.sessions WHERE id = $1)";

/** Whose records make up that session's journal, and up to which event. Its own come last. */
export const SOURCES = `
  SELECT owner, through FROM lawful.inherits WHERE session = ${NUMBER_OF_ID}
  UNION ALL SELECT number, ${MAX_COUNT} FROM lawful.sessions WHERE id = $1`;
