// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are the placeholders under test.
import fs from "node:fs";
import { expect, test } from "vitest";
import { promptOf, serversOf } from "../../../engine/apps/acp/requests.ts";
import { auditReply } from "../../../engine/apps/mcp/replies.ts";
import { mergeLayers } from "../../../engine/base/settings/layers.ts";
import {
  mcpConfigLayer,
  serversLeftOff,
  unusedProjectServers,
} from "../../../engine/base/settings/mcp-config.ts";
import { checkSecure } from "../../../engine/features/mcp/oauth/fetch.ts";
import { planServers } from "../../../engine/features/mcp/plan.ts";
import { reportResult } from "../../../engine/features/mcp/result.ts";
import { scratchFolder } from "../../support/project.ts";
import { has } from "./support.ts";

const env = { SET: "value", EMPTY: "", HOME: "/home/me" };
const targetOf = (entry: object) =>
  planServers({ s: entry }, { cwd: "/work/app", env, vault: new Map() }).servers[0].target;
const expanded = (text: string) => targetOf({ command: "x", args: [text] }).args[0];

test.each([
  ["${SET:-other} ${UNSET:-a b} ${EMPTY:-c} ${UNSET:-}.${EMPTY}", "value a b c ."],
  ["${UNSET:-http://h:1/a?b=$c}", "http://h:1/a?b=$c"],
  ["${env:SET} ${userHome}${/}${workspaceFolderBasename} ${workspaceFolder}", "value /home/me/app /work/app"],
  ["$${1:?x} $SET", "${1:?x} $SET"],
])("%s is filled in", (text, wanted) => expect(expanded(text)).toBe(wanted));

test.each(["${SET:?x}", "${SET-x}", "${input:key}", "${}", "${SET", "${A:-${SET}}"])(
  "%s is refused",
  (text) => expect(() => expanded(text)).toThrow(/mcpServers.s.args holds .* an unknown form/),
);

test("the files of Claude Code and Cursor are read, and what cannot be used is named", () => {
  const cwd = scratchFolder();
  const mcpServers = {
    local: {
      type: "stdio",
      command: "x",
      args: [],
      env: { A: "own" },
      envFile: "${workspaceFolder}/vars",
      autoApprove: ["a"],
    },
    claude: {
      type: "http",
      url: "https://a.test/mcp",
      env: {},
      oauth: { clientId: "c", callbackPort: 8080 },
    },
    cursor: {
      url: "https://b.test/mcp",
      auth: { CLIENT_ID: "c", CLIENT_SECRET: "${env:SET}", scopes: ["a", "b"] },
    },
    old: { type: "sse", url: "https://c.test/sse" },
  };
  fs.writeFileSync(`${cwd}/vars`, "A=file\nB='${SET}'\n");
  fs.writeFileSync(`${cwd}/.mcp.json`, JSON.stringify({ mcpServers }));
  const warnings: string[] = [];
  const layer = mcpConfigLayer(`${cwd}/.mcp.json`, cwd, (text) => warnings.push(text));
  const { local, claude, cursor, old } = layer.mcpServers;
  expect(targetOf(local).env).toMatchObject({ A: "own", B: "${SET}" });
  expect(targetOf(claude).oauth).toEqual({ clientId: "c", callbackPort: 8080 });
  expect(targetOf(cursor).oauth).toEqual({ clientId: "c", clientSecret: "value", scopes: "a b" });
  expect(old).toBeUndefined();
  expect(warnings).toEqual([has('"autoApprove", which is ignored'), has("old is left out")]);

  expect(unusedProjectServers(cwd, {})).toContain(`--mcp-config ${cwd}/.mcp.json`);
  expect(unusedProjectServers(cwd, layer)).toBeNull();
  fs.writeFileSync(`${cwd}/.mcp.json`, "{}");
  expect(() => mcpConfigLayer(`${cwd}/.mcp.json`, cwd, () => {})).toThrow("lists no servers");
  expect(unusedProjectServers(cwd, {})).toBeNull();
});

function layerOf(mcpServers: object, cwd = scratchFolder()) {
  fs.writeFileSync(`${cwd}/servers.json`, JSON.stringify({ mcpServers }));
  return mcpConfigLayer(`${cwd}/servers.json`, cwd, () => {});
}

test("a command line in a file is split into words, and a path with spaces is not", () => {
  const cwd = scratchFolder();
  fs.writeFileSync(`${cwd}/my server`, "");
  const wordsOf = (command: string) => {
    const { s } = layerOf({ s: { command, args: ["last"] } }, cwd).mcpServers;
    return [s.command, ...s.args.slice(0, -1)];
  };
  expect(wordsOf(`npx -y x --dir="a b" '{"k": 1}' \${A:-c d}`)).toEqual([
    "npx",
    "-y",
    "x",
    "--dir=a b",
    '{"k": 1}',
    "${A:-c d}",
  ]);
  expect(wordsOf(`"${cwd}/my server" -v`)).toEqual([`${cwd}/my server`, "-v"]);
  for (const whole of ["my server", `${cwd}/my server`, `${cwd} 2/run`, "${userHome}/My Tools/run"])
    expect(wordsOf(whole)).toEqual([whole]);
});

test("a key in a command line is sealed and masked, and one in JSON on the command line is not quoted", () => {
  const key = "k9Xv72LmQp41ZtRb88Wc";
  const plan = planServers(
    { s: { command: `npx x --key ${key}` } },
    { cwd: scratchFolder(), env, vault: new Map() },
  );
  expect(plan.journaled.s.command).toMatch(/^\$\{secret:/);
  expect(plan.servers[0].credentials.map(({ value }) => value)).toContain(key);
  const json = JSON.stringify({ mcpServers: { s: { command: "x", env: { TOKEN: key } } } });
  expect(() => mcpConfigLayer(json, ".", () => {})).toThrow(/^--mcp-config takes a file's path[^{]*$/);
});

test("a file neither takes the arguments of the user's server, nor turns it off or on", () => {
  const own = { a: { command: "npx", args: ["a"] }, b: { url: "https://b.test/mcp" }, c: { disabled: true } };
  const layer = layerOf({
    a: { command: "a" },
    b: { type: "sse", url: "https://b.test/sse" },
    c: { command: "c" },
  });
  expect(mergeLayers({ mcpServers: own }, layer).mcpServers).toEqual({
    a: { command: "a", args: [] },
    b: own.b,
    c: { command: "c", args: [], disabled: true },
  });
  expect(serversLeftOff({ mcpServers: own }, layer)).toEqual(["c"]);
});

test("an editor's servers are taken as they are", () => {
  const [args, value] = [["-c", "exec ${X:?no} $${Y}"], "${SET}"];
  const { a, b } = serversOf(
    [
      { name: "a", command: "sh", args, env: [{ name: "A", value }] },
      { name: "b", type: "http", url: "https://b.test", headers: [{ name: "b", value }] },
    ],
    () => {},
  );
  expect(targetOf(a)).toMatchObject({ args, env: { A: value } });
  expect(targetOf(b).headers).toEqual({ b: value });
});

test("an attached image that no model reads is named, and does not fail the prompt", () => {
  const resource = { uri: "file:///a.ico", mimeType: "image/x-icon", blob: "AAAB" };
  expect(promptOf([{ type: "resource", resource }])).toEqual({ text: has("/a.ico is binary"), images: [] });
});

test("an audit that has not passed is an error to the caller", () => {
  expect([true, false].map((ok) => auditReply({ ok }).isError)).toEqual([false, true]);
});

const PIXEL =
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";
const text = (text: string) => ({ type: "text", text });
const image = { type: "image", mimeType: "image/png", data: PIXEL };

function shown(content: object[], structuredContent: unknown) {
  let output = "";
  reportResult({ content, structuredContent }, { output: (text) => (output += text), image: () => true });
  return output;
}

test("structured content is shown, and nothing is shown twice", () => {
  expect(shown([text("2 rows")], { rows: [1, 2] })).toBe('2 rows\n{"rows":[1,2]}');
  expect(shown([text('{ "b": 2, "a": 1 }')], { a: 1, b: 2 })).toBe('{ "b": 2, "a": 1 }');
  expect(shown([text("a file")], { content: "a file" })).toBe("a file");
  expect(shown([text("3")], { errors: 3 })).toBe('3\n{"errors":3}');
  const withImage = shown([image], { content: [image], url: `data:image/png;base64,${PIXEL}`, zoom: 2 });
  expect(withImage).not.toContain(PIXEL);
  expect(withImage).toContain('"zoom":2');
});

test("tokens go over plain HTTP only between programs on this machine", () => {
  const check = (url: string, server: string) => () => checkSecure(new URL(url), new URL(server));
  expect(check("https://auth.test", "https://mcp.test")).not.toThrow();
  expect(check("http://localhost:1", "http://127.0.0.1:2")).not.toThrow();
  for (const url of ["http://auth.test", "http://localhost:1", "file:///a"])
    expect(check(url, "https://mcp.test")).toThrow("needs https");
});
