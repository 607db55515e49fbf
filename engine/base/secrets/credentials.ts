// Reads the facts that model/permissions/secret.ts judges: whether a name is a credential's, and what a value looks like.
import { existsSync } from "node:fs";
import { unescape as percentDecoded } from "node:querystring";
import { maskingOf, type ValueShape } from "../../../model/permissions/secret.ts";
import type { InContext } from "./masker.ts";

/** A word of a name. The second group also matches at the end of a word, as in PGPASSWORD. */
const CREDENTIAL_WORD =
  /^(keys?|pass|pw|pwd|pat|auth|authorization|bearer|cookie|creds?|dsn|jwt|salt|sig|signature|webhook)$|(secrets?|tokens?|passw(or)?ds?|passphrase|passcode|credentials?|(api|access|secret|private|master|license|app|auth|account|signing)keys?|(ssh|db|smtp|admin|root)pass)$/;
/** A name that ends in one of these describes a credential, and does not hold one: TOKEN_TTL, AUTH_PROVIDER. */
const DESCRIBING_WORD =
  /^(algorithm|algo?|audience|backend|callback|cmd|column|command|count|days|dir|directory|disabled?|domain|driver|email|enabled?|endpoint|expir\w+|field|file|format|guard|header|helper|home|host|hours|in|iss|issuer|len|length|lifetime|limit|method|minutes|mode|ms|name|path|policy|port|prefix|prompt|provider|realm|redirect|region|required|rounds|route|samesite|scheme|scopes?|seconds|secure|size|sock|socket|store|strategy|symbol|table|timeout|ttl|type|uri|url|user|username|version)$/;
const NO_CREDENTIAL =
  /^(old)?pwd$|^auth0? (service|server|class|client id|(user )?model)$|^git config key \d+$|\b(max|min|num) (\w+ )*tokens?$|\b(public|publishable|cache|sort|primary|foreign|partition|project|gpg) keys?$/;
/** Whoever has such a URL can post with it. */
const PRIVATE_URL_NAME = /\b(webhook|dsn)\b/;

/** Each value in this list is a secret, whatever its header is called. */
const HEADER_LIST = /^OTEL_EXPORTER_OTLP_(\w+_)?HEADERS$/;

const NAME_WORD = /^(user|username|db|database|name|host|project|schema)$/;

const COMMON_VALUE =
  /^(true|false|yes|no|on|off|none|null|nil|undefined|empty|[01]|(.)\2+|1234\d{0,5}|password1?2?3?|pass|passwd|secret|token|key|admin|root|user|guest|test|testing|dev|development|production|local|localhost|default|example|dummy|todo|postgres|postgresql|mysql|mariadb|mongo|mongodb|redis|rabbitmq|minio|minioadmin|elastic|ollama|lm-studio|(change|replace)[-_ ]?(me|it|this)|my[-_]?(secret|key|token|password)|(your|test|dev|dummy|fake|example)([-_ ](api|access|secret|key|token|password|here))+|<.*>|\$\{.*\}|\$[A-Z_]+|\$\(.*\))$/i;
const AUTH_SCHEME = /^(authorization: *)?(bearer|basic|token) +/i;
const URL_START = /^[a-z][a-z0-9+.:-]*:\/\//i;
/** Not `URL`, which refuses lists of hosts, sockets and passwords that are not encoded. */
const URL_LOGIN = /:\/\/([^\s/:@]*)(?::(?!\d+[/?])((?:(?!:\/\/)\S)*))?@(?=[^\s@]*(?:[\s/,]|$))/g;
/** A part of a query, or of a connection string such as "Server=db;Password=x". */
const ASSIGNMENT = /(?<=^|[?&;#\s])([\w.-]+)=([^&;#\s]+)/g;
/** Tokens that say what they are: GitHub's, GitLab's, npm's, Slack's, Stripe's, AWS's and the model providers'. */
const KNOWN_TOKEN =
  /(?<![\w/.-])((gh[opsur]_|github_pat_|glpat-|npm_|xox[abp]-|[rs]k_live_|sk-)[\w-]{20,}|AKIA[A-Z0-9]{16})/g;
const JSON_FIELD = /"([\w.-]+)"\s*:\s*"((?:[^"\\]|\\.)*)"/g;

const PIECE_LENGTH = 16;
const LONG_TOKEN = /^[\w+/=.-]{32,}$/;

function wordsOf(name: string): string[] {
  const spaced = name.replace(/([a-z])([A-Z])/g, "$1 $2").toLowerCase();
  return spaced.split(/[^a-z0-9]+/).filter(Boolean);
}

function isCredentialWord(word: string): boolean {
  return CREDENTIAL_WORD.test(word.replace(/\d+$/, ""));
}

export function isCredentialName(name: string): boolean {
  if (HEADER_LIST.test(name)) return true;
  const words = wordsOf(name);
  const [spaced, last = ""] = [words.join(" "), words.at(-1)];
  if (NO_CREDENTIAL.test(spaced)) return false;
  if (DESCRIBING_WORD.test(last)) return /\bwebhook ur[il]$/.test(spaced);
  return words.some(isCredentialWord);
}

/** Whether a value that has no name looks generated: long, and with letters and digits all through it. */
export function looksRandom(value: string): boolean {
  const runs = value.split(/[^A-Za-z0-9]+/);
  const isUuid = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/i.test(value);
  return isUuid || runs.some((run) => run.length >= 16 && /\d/.test(run) && /[a-z]/i.test(run));
}

/** Whether the variable holds the name of something, as POSTGRES_USER and APP_NAME do. */
export function isNameVariable(name: string): boolean {
  return NAME_WORD.test(wordsOf(name).at(-1) ?? "") && !wordsOf(name).some(isCredentialWord);
}

function shapeOf(name: string, value: string, names: ReadonlySet<string>): ValueShape {
  if (COMMON_VALUE.test(value)) return "common";
  if (names.has(value) && !looksRandom(value)) return "name";
  const isPath = /^(~|\.\.?)\//.test(value) || /^[\w./-]+\.(pem|key|json|p12|pfx|crt|txt)$/.test(value);
  // Such as a route or an object's key. A random value with slashes has capitals or digits.
  const isWordPath = /^(\/[a-z_-]+){2,}\/?$|^([a-z_-]+\/)+[a-z_-]+\.[a-z]+$/.test(value);
  if (isPath || isWordPath || (value.startsWith("/") && existsSync(value))) return "location";
  if (URL_START.test(value) && !PRIVATE_URL_NAME.test(wordsOf(name).join(" "))) return "location";
  if (/^([A-Z]?[a-z]+|[A-Z]+|\d+)$/.test(value)) return "plain";
  return /^[a-z]+([-_. ][a-z]+)+$/.test(value) ? "words" : "mixed";
}

/** A secret, and the texts between which it is masked if it is too short to be masked everywhere. */
export interface Credential {
  name: string;
  value: string;
  contexts: [before: string, after: string][];
}

function assigned(name: string, value: string): Credential {
  const signs = ["=", '="', "='", " = ", ' = "', ": ", ': "', "': '", '": "', '":"'];
  return { name, value, contexts: signs.map((sign) => [name + sign, ""]) };
}

function loginsIn(text: string): Credential[] {
  return [...text.matchAll(URL_LOGIN)].flatMap(([, user = "", password]): Credential[] => {
    // A token may stand in the user's place, as in https://TOKEN@host/repository.
    const token = looksRandom(user) ? [{ name: "", value: user, contexts: [] }] : [];
    if (!password) return token;
    const contexts: Credential["contexts"] = [[`://${user}:`, "@"]];
    return [
      ...token,
      ...[password, percentDecoded(password)].map((value) => ({ name: "", value, contexts })),
    ];
  });
}

/** The secrets inside a value, whatever its name: in a URL, a connection string or JSON. */
export function credentialsInside(value: string): Credential[] {
  const isJson = /^\s*[{[]/.test(value);
  const hasParts = value.includes("://") || /(^|[;\s])(password|pwd|\w+key)=/i.test(value);
  const fields = [...(isJson ? value.matchAll(JSON_FIELD) : hasParts ? value.matchAll(ASSIGNMENT) : [])];
  const named = fields.flatMap(([, name = "", part = ""]) => {
    const decoded = isJson ? part.replaceAll("\\n", "\n") : percentDecoded(part);
    return isCredentialName(name) ? [assigned(name, part), assigned(name, decoded)] : [];
  });
  const tokens = (value.match(KNOWN_TOKEN) ?? []).filter(looksRandom).map((token) => assigned("", token));
  return [...loginsIn(value), ...named, ...tokens];
}

function credentialsInHeaders(list: string): Credential[] {
  return [...list.matchAll(/([^,=]+)=([^,]+)/g)].flatMap(([, name = "", value = ""]) =>
    [value, percentDecoded(value)].flatMap((spelling) => [
      assigned(name.trim(), spelling.trim()),
      assigned(name.trim(), spelling.trim().replace(AUTH_SCHEME, "")),
    ]),
  );
}

/** `isSecret` is for a value that is known to be one, whatever its name. */
export function credentialsOf(name: string, given: string, isSecret = isCredentialName(name)): Credential[] {
  if (HEADER_LIST.test(name)) return credentialsInHeaders(given);
  const value = given.trim();
  const inside = credentialsInside(value);
  // Masking the whole of a JSON value would break the JSON in which a tool reports it.
  if (!isSecret || (inside.length > 0 && /^[{[]/.test(value))) return inside;
  return [...inside, assigned(name, value.replace(AUTH_SCHEME, ""))];
}

/** A tool may cut a long token anywhere, so its pieces are masked too. All JWTs start alike. */
function piecesOf(value: string): string[] {
  if (!LONG_TOKEN.test(value)) return [];
  const own = value.replace(/^eyJ[\w-]*\./, "");
  const starts = Array.from({ length: Math.ceil(own.length / PIECE_LENGTH) }, (_, n) => n * PIECE_LENGTH);
  const pieces = starts.map((start) =>
    own.slice(Math.min(start, own.length - PIECE_LENGTH)).slice(0, PIECE_LENGTH),
  );
  return pieces.filter((piece) => piece.length === PIECE_LENGTH && /\d\D+\d|[A-Z][a-z]+[A-Z]/.test(piece));
}

/** A tool may number or indent the lines of a key file. */
function linesOf(value: string): string[] {
  const lines = value.split(/\r?\n|\\n/).map((line) => line.trim());
  return lines.filter((line) => lines.length > 1 && line.length >= PIECE_LENGTH && !line.startsWith("-----"));
}

/** What to give the masker for a credential, as the rule decides. `names` are those that the project uses openly. */
export function patternsOf(
  { name, value, contexts }: Credential,
  isEngineKey: boolean,
  names: ReadonlySet<string>,
): (string | InContext)[] {
  const masking = maskingOf({ isEngineKey, shape: shapeOf(name, value, names), length: value.length });
  if (masking === "nowhere") return [];
  if (masking === "in_context") return contexts.map(([before, after]) => ({ before, value, after }));
  // A command prints a file in UTF-16 with a NUL between its characters.
  const wide = [...value].join("\0");
  const spellings = [
    value,
    wide,
    JSON.stringify(value).slice(1, -1),
    encodeURIComponent(value.toWellFormed()),
  ];
  return [...spellings.filter((spelling) => !spelling.includes("\n")), ...linesOf(value), ...piecesOf(value)];
}
