import type { LocalEngine } from "../engine.ts";
import { badInput } from "../errors.ts";
import { checkHomeIsShared } from "../journal/homes.ts";
import { PostgresStore } from "../journal/postgres/store.ts";

export async function sharedStore(engine: LocalEngine): Promise<PostgresStore> {
  const store = engine.place.database === null ? null : await engine.writableStore();
  if (!(store instanceof PostgresStore))
    throw badInput("a worker needs a database; give --database postgres://… or set LAWFUL_DATABASE_URL");
  await checkHomeIsShared(store.documents, engine.host.home);
  return store;
}
