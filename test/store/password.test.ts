import { expect, test } from "vitest";
import { Secrets } from "../../engine/base/secrets/secrets.ts";
import { LocalEngine } from "../../engine/session/engine.ts";
import { project } from "../support/project.ts";

const PASSWORD = "a long/password of the engine's";
const URL = `postgres://lawful:${encodeURIComponent(PASSWORD)}@127.0.0.1:1/name`;

test("a database that the library is given is kept from commands and texts, and so is its password alone", () => {
  const env = { OWN_URL: URL, PGPASSWORD: "short", COPY: PASSWORD, OTHER: "kept" };
  const { host } = new LocalEngine({ database: URL, env });
  const secrets = new Secrets(host.env);
  expect(secrets.forCommands(["OWN_URL", "PGPASSWORD"]).env).toEqual({ OTHER: "kept" });
  expect(secrets.hide(`${URL} ${PASSWORD}`)).toMatch(/^\[key hidden]\** \[key hidden]\**$/);
});

test("without one, a project's own PGPASSWORD can be passed to its commands", () => {
  const env = { PGPASSWORD: PASSWORD };
  expect(new Secrets(env).forCommands(["PGPASSWORD"]).env).toEqual(env);
});

test("a misplaced --database is not echoed with its password", async () => {
  const { stderr } = (
    await (await project()).lawful("laws", `--database=postgres://me:hunter2@127.0.0.1:1/name`)
  ).exits(2);
  expect(stderr).toContain("unknown option");
  expect(stderr).not.toContain("hunter2");
});
