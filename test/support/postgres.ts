// PostgreSQL for a file of tests.
import { afterAll, beforeAll, beforeEach, describe } from "vitest";
import { HOW_TO_GET_POSTGRES, hasPostgres, PostgresServer } from "./postgres-server.ts";

export { freePort, PASSWORD, type PostgresServer, sql, unprivileged } from "./postgres-server.ts";

/** A `describe` whose tests share one server. Each asks it for a `newDatabase()`. */
export function describeOnPostgres(name: string, tests: (server: PostgresServer) => void): void {
  if (!hasPostgres) process.stderr.write(`Skipping "${name}": ${HOW_TO_GET_POSTGRES}.\n`);
  describe.skipIf(!hasPostgres)(name, () => {
    const server = new PostgresServer();
    beforeAll(() => server.start());
    // An earlier test may have failed while it had the server stopped.
    beforeEach(() => server.start());
    afterAll(() => server.end());
    tests(server);
  });
}
