// The packages for PostgreSQL are optional, so that nobody else has to install them.
import { badInput, codeOf } from "../../base/errors.ts";

export async function importOptional<Module>(loading: Promise<Module>): Promise<Module> {
  try {
    return await loading;
  } catch (error) {
    if (!codeOf(error)?.endsWith("MODULE_NOT_FOUND")) throw error;
    throw badInput(
      'a PostgreSQL database needs two more packages; run "npm install pg pg-boss@12" where lawful is installed',
    );
  }
}
