import { checkHomeIsShared } from "../../adapters/postgres/homes.ts";
import { PostgresStore } from "../../adapters/postgres/store.ts";
import { badInput } from "../../base/errors.ts";
import type { LocalEngine } from "../../session/engine.ts";

export async function sharedStore(engine: LocalEngine): Promise<PostgresStore> {
  const store = engine.storeLocation.database === null ? null : await engine.writableStore();
  if (!(store instanceof PostgresStore))
    throw badInput("a worker needs a database; give --database postgres://… or set LAWFUL_DATABASE_URL");
  await checkHomeIsShared(store.documents, engine.host.home);
  return store;
}
