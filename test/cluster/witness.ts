// The database's own record of which process took and wrote each session, apart from anything the engine checks.
import { sql } from "../support/postgres-server.ts";

const TRIGGER = `
  CREATE TABLE public.witness (id text, who text, epoch bigint, is_append boolean, at timestamptz);
  CREATE FUNCTION witness() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    INSERT INTO public.witness VALUES
      (NEW.id, current_setting('application_name'), NEW.epoch, NEW.position > OLD.position, clock_timestamp());
    RETURN NULL;
  END $$;
  CREATE TRIGGER witnessed AFTER UPDATE OF epoch, position ON lawful.sessions
    FOR EACH ROW EXECUTE FUNCTION witness();`;

export class Witness {
  readonly #url: string;

  constructor(url: string) {
    this.#url = url;
  }

  async install(): Promise<void> {
    await sql(this.#url, TRIGGER);
  }

  async sessionsOf(who: string): Promise<string[]> {
    const latest = "SELECT DISTINCT ON (id) id, who FROM witness ORDER BY id, at DESC";
    const rows = await sql<{ id: string }>(this.#url, `SELECT id FROM (${latest}) AS latest WHERE who = $1`, [
      who,
    ]);
    return rows.map(({ id }) => id);
  }

  /** For each of these sessions that any process but `not` has written after `since`, the seconds until then. */
  async secondsToAppend(ids: string[], since: Date, not = ""): Promise<number[]> {
    const first = `SELECT extract(epoch FROM min(at) - $2)::float AS seconds FROM witness
      WHERE id = ANY($1) AND at > $2 AND who <> $3 AND is_append GROUP BY id`;
    return (await sql<{ seconds: number }>(this.#url, first, [ids, since, not])).map(
      ({ seconds }) => seconds,
    );
  }

  /** Appends by any process but the one that took the session last. */
  staleAppends(): Promise<unknown[]> {
    const stale = `SELECT * FROM witness AS append WHERE is_append AND who <> (
      SELECT who FROM witness WHERE id = append.id AND NOT is_append AND at <= append.at ORDER BY at DESC LIMIT 1)`;
    return sql(this.#url, stale);
  }
}
