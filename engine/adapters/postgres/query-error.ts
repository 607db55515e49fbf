// What a failed statement means, and what a person can do about it.
import { badInput, codeOf, LawfulError, messageOf } from "../../base/errors.ts";
import { redactedUrl } from "./url.ts";

/** By SQLSTATE: a lost connection, or a shutdown. */
const CONNECTION_LOST = /^(08|57P0)/;
/** Too many connections, a deadlock, or the bound on an idle transaction. */
const TRANSIENT = /^(53300|40|25P03)/;
/** A NUL in a name, say, or a name that is too long for an index. */
const BAD_VALUE = /^(22|54000)/;

const FIXES: [state: RegExp, fix: string][] = [
  [/^28/, "correct the user and the password in the URL"],
  [/^3D000/, "create that database, or correct its name in the URL"],
  [/^42501/, "grant this user CREATE on the database, and the use of lawful's schemas"],
  [/^25006/, "name the primary server, which takes writes"],
  [/^53100/, "make room on its disk, then try again"],
  [/^53300/, "raise its max_connections, or run fewer processes"],
];
const DEFAULT_FIX = "check that it is up and that the URL is right, then try again";

export type QueryErrorCode = "journal_unreadable" | "journal_unwritable";

/** A statement failed, as opposed to the code around it. */
export class QueryError extends Error {
  /** Whether the server itself refused it, so that it surely took no effect. */
  readonly isServerRejection: boolean;
  readonly isTransient: boolean;
  readonly #state: string;

  constructor(cause: unknown) {
    super(messageOf(cause instanceof AggregateError ? cause.errors[0] : cause), { cause });
    const isFromServer = cause instanceof Error && "severity" in cause;
    this.#state = isFromServer ? (codeOf(cause) ?? "") : "";
    this.isServerRejection = isFromServer && !CONNECTION_LOST.test(this.#state);
    this.isTransient = !this.isServerRejection || TRANSIENT.test(this.#state);
  }

  toLawfulError(url: string, code: QueryErrorCode | "bad_input"): LawfulError {
    if (BAD_VALUE.test(this.#state))
      return badInput(`the database cannot hold a value that was given (${this.message}); correct it`);
    const fix = FIXES.find(([state]) => state.test(this.#state))?.[1] ?? DEFAULT_FIX;
    const message = `cannot use the database ${redactedUrl(url)} (${this.message}); ${fix}`;
    return new LawfulError(code, message, { cause: this.cause });
  }
}

/** The driver throws some errors before it has made a promise, such as for a certificate that is not there. */
export async function wrapQueryError<Result>(query: () => Promise<Result>): Promise<Result> {
  try {
    return await query();
  } catch (error) {
    throw new QueryError(error);
  }
}
