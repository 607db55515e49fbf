import fs from "node:fs";
import path from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { Masker } from "../../engine/base/secrets/masker.ts";
import { Secrets } from "../../engine/base/secrets/secrets.ts";
import { renderTerminalOutput } from "../../engine/views/terminal.ts";
import { scratchFolder } from "../support/project.ts";

const KEYS = ["sk-made-up-0123456789", "pässwörd-1", "0123456789-overlaps"];
const maskOf = (key: string) => "[key hidden]".padEnd(Buffer.byteLength(key), "*");
const sizes = fc.array(fc.integer({ min: 1, max: 40 }), { minLength: 1 });

function streamed(masker: Masker, text: string, chunkSizes: number[]) {
  const [bytes, stream, passed] = [Buffer.from(text), masker.stream(), [] as Buffer[]];
  for (let at = 0, turn = 0; at < bytes.length; turn++) {
    const chunk = Buffer.from(bytes.subarray(at, at + chunkSizes[turn % chunkSizes.length]));
    passed.push(Buffer.from(stream.pass(chunk)));
    at += chunk.length;
    chunk.fill(0);
  }
  return Buffer.concat([...passed, stream.rest()]).toString();
}

test("a secret is masked wherever the chunks end, and no other byte changes", () => {
  const pieces = fc.array(fc.constantFrom(KEYS[0], KEYS[1], "sk-made-u", "s", "é\n", "x"), { maxLength: 12 });
  const masker = new Masker(KEYS);
  const property = fc.property(pieces, sizes, (parts, chunkSizes) => {
    const expected = parts.map((part) => (KEYS.includes(part) ? maskOf(part) : part)).join("");
    expect(streamed(masker, parts.join(""), chunkSizes)).toBe(expected);
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});

test("escapes inside a secret, overlaps and contexts hide it no less, under any chunking", () => {
  const masker = new Masker(KEYS);
  masker.add({ before: "://me:", value: "abc", after: "@" });
  const escapes = ["\x1b[01;31m\x1b[K", "\x1b[m", "\x1b(B", "\x1b]8;;x\x1b\\"];
  const parts = fc.array(fc.constantFrom(...KEYS, "-overlaps", "://me:abc@", "abc ", "\n"), { maxLength: 6 });
  const inserts = fc.array(fc.tuple(fc.nat(80), fc.constantFrom(...escapes)), { maxLength: 5 });
  const property = fc.property(parts, inserts, sizes, (parts, inserts, chunkSizes) => {
    const characters = [...parts.join("")];
    for (const [at, sequence] of inserts) characters.splice(at, 0, sequence);
    const masked = streamed(masker, characters.join(""), chunkSizes);
    expect(masked).toBe(masker.mask(characters.join("")));
    expect(renderTerminalOutput(masked)).toBe(masker.mask(parts.join("")));
    expect(renderTerminalOutput(masked)).not.toMatch(/made|0123|wörd|abc@/);
  });
  fc.assert(property, { seed: 1, numRuns: 1000 });
});

test("the ordinary settings of a login are not masked in source code", () => {
  const settings = {
    AUTH_SERVICE: "auth-service",
    AUTH_USER_MODEL: "accounts.User",
    AUTH_CALLBACK: "/callback",
    AUTH_NEXT: "/auth/done",
    AUTH0_CLIENT_ID: "my-client-app",
    JWT_ISS: "my.company.com",
    S3_KEY: "uploads/data.csv",
  };
  const secrets = new Secrets({ ...settings, API_KEY_SERVICE: "made-up-value", SECRET: "/x7Gq/made/29fUp" });
  const source = Object.values(settings).join(" ");
  expect(secrets.hide(source)).toBe(source);
  expect(secrets.hide("made-up-value /x7Gq/made/29fUp")).not.toContain("made");
});

test("variables are withheld by their names and by the passwords in their URLs", () => {
  const credentials = {
    ...Object.fromEntries(
      `GITHUB_TOKEN AWS_SECRET_ACCESS_KEY AWS_ACCESS_KEY_ID PGPASSWORD MYSQL_PWD npm_config__authToken DB_PASS GH_PAT
      STRIPE_KEY apiKey SLACK_WEBHOOK_URL SECRET_KEY_BASE GOOGLE_APPLICATION_CREDENTIALS TOKEN2 SENTRY_DSN SSHPASS`
        .split(/\s+/)
        .map((name) => [name, "x"]),
    ),
    DATABASE_URL: "postgres://app:pw@db/app",
    CACHE: "redis://:pw@localhost:6379",
    CLUSTER: "mongodb://u:p/w@a:1,b:2/db",
    GH: "ghp_madeUp0123456789abcdefgh",
    JDBC: "jdbc:postgresql://db/app?user=a&password=b",
    CONNECTION: "Server=db;User Id=a;Password=b",
    REMOTE: "https://ghp_madeUp0123456789abcdef@example.test/a.git",
  };
  const ordinary = {
    ...Object.fromEntries(
      `PWD OLDPWD PATH SSH_AUTH_SOCK GIT_AUTHOR_NAME XAUTHORITY TOKENIZERS_PARALLELISM MAX_TOKENS KEYBOARD MONKEY
      GIT_ASKPASS TOKEN_TTL PASSWORD_STORE_DIR GIT_CONFIG_KEY_0 GIT_CONFIG_COUNT PYTHON_KEYRING_BACKEND BYPASS`
        .split(/\s+/)
        .map((name) => [name, "x"]),
    ),
    API_URL: "https://example.test:8443/@scope/name?page=2",
    ORIGIN: "ssh://git@example.test/a.git",
    HTTPS_PROXY: "http://me:proxy-pass-1@127.0.0.1:1",
  };
  const secrets = new Secrets({
    ...credentials,
    ...ordinary,
    GIT_DIR: "x",
    LAWFUL_API_KEY: "x",
    OPENAI_API_KEY: "x",
  });
  expect(secrets.forCommands([])).toEqual({ env: ordinary, withheld: Object.keys(credentials).sort() });
  expect(secrets.forCommands(["GH_PAT", "GIT_DIR", "LAWFUL_API_KEY"]).env).toEqual({
    ...ordinary,
    GH_PAT: "x",
  });
  expect(secrets.hide(ordinary.HTTPS_PROXY)).toBe("http://me:[key hidden]@127.0.0.1:1");
});

test("a short value is masked only beside its name, and a common one nowhere", () => {
  const { hide } = new Secrets({
    DB_PASSWORD: "swordfish",
    ADMIN_PASSWORD: "postgres",
    DATABASE_URL: "postgres://app:abc@db/app",
    API_KEY: "your-api-key-here",
    CACHE_SECRET: "acme-shop",
    USE_AUTH: "true",
    SSH_KEY: "~/.ssh/id_ed25519",
  });
  const prose =
    "A swordfish, acme-shop, abc, postgres, true, API_KEY=your-api-key-here and ~/.ssh/id_ed25519.";
  expect(hide(prose)).toBe(prose);
  expect(hide('DB_PASSWORD="swordfish" postgres://app:abc@db')).toBe(
    'DB_PASSWORD="[key hidden]" postgres://app:[key hidden]@db',
  );
});

test("a secret is found in JSON, in a URL, in numbered lines and cut short", () => {
  const token = "made0up1Token2with3many4parts5to6cut7anywhere8ok";
  const lines = ["MadeUpFirstLineOfAKeyFile", "MadeUpSecondLineOfAKeyFile"];
  const { hide } = new Secrets({
    PASSWORD: 'made "up" & odd/1',
    TOKEN: token,
    CREDENTIALS: JSON.stringify({ type: "service_account", private_key: lines.join("\n") }),
  });
  const shown = [
    JSON.stringify('made "up" & odd/1'),
    encodeURIComponent('made "up" & odd/1'),
    token.slice(0, 40),
  ];
  expect(hide([...shown, `1|${lines[0]}`, `2|${lines[1]}`].join("\n"))).not.toMatch(/made|many/i);
  expect(hide(Buffer.from(token, "utf16le").toString())).toMatch(/^\[key hidden]\*+\0$/);
  expect(hide("service_account")).toBe("service_account");
});

test("a password that is also the project's name, or its user's, garbles no path and withholds no PATH", () => {
  const directory = path.join(scratchFolder(), "inventory-service");
  fs.mkdirSync(directory);
  const random = "x7Gq29fUp1Lm83Kd0s";
  const file = `PG_PASSWORD=shop_development\nPG_USER=shop_development\nA_TOKEN=${random}\nA_USER=${random}\n`;
  fs.writeFileSync(`${directory}/.env`, file);
  const env = { DB_PASSWORD: "inventory-service", PATH: `${directory}/bin` };
  const secrets = new Secrets(env, directory).watch(directory);
  const ordinary = `${directory}/a.ts: use shop_development`;
  expect(secrets.hide(ordinary)).toBe(ordinary);
  expect(secrets.hide(`DB_PASSWORD=inventory-service PG_PASSWORD=shop_development ${random}`)).not.toMatch(
    /inventory|shop|x7Gq/,
  );
  expect(secrets.forCommands([])).toEqual({ env: { PATH: env.PATH }, withheld: ["DB_PASSWORD"] });
});

test("the logins in configuration files are masked, and their other settings are not", () => {
  const home = scratchFolder();
  const logins = {
    "p/.git/config":
      "url = https://x:MADE-UP-1a@h.test/r\n\textraheader = AUTHORIZATION: basic MADE-UP-2b==\n",
    "p/web/nested/.git/config": "url = https://x:MADE-UP-0z@h.test/r\n",
    "p/web/.npmrc": "//npm.test/:_authToken=MADE-UP-3c\r\n",
    ".gitconfig": '[url "https://me:MADE-UP-4d@h.test/"]\n[github]\n\ttoken = MADE-UP-5e\n',
    ".yarnrc.yml": 'npmAuthToken: "MADE-UP-6f"\n',
    ".config/pip/pip.conf": "index-url = https://me:MADE-UP-7g@pypi.test/simple\n",
    ".m2/settings.xml": "<server><id>a</id><password>MADE-UP-8h</password></server>\n",
    ".bashrc": "export A_TOKEN='MADE-UP-9i'\n",
  };
  const ordinary = `signingkey = 3AA5C34371567BD2\nurl = git@h.test:me/r.git\n_authToken=\${NPM_TOKEN}\nlocal key=$1\nhelper = cache-daemon\n`;
  for (const [name, text] of Object.entries({
    ...logins,
    "p/.git/HEAD": "",
    "p/.git/objects/a": "",
    "p/.git/refs/a": "",
  })) {
    fs.mkdirSync(path.dirname(path.join(home, name)), { recursive: true });
    fs.writeFileSync(path.join(home, name), text + ordinary);
  }
  const { hide } = new Secrets({ HOME: home }).watch(`${home}/p/web`);
  expect(hide(Object.values(logins).join("")).match(/MADE-UP.*/g)).toBeNull();
  expect(hide(ordinary)).toBe(ordinary);
});
