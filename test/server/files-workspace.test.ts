import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { workspaceIdOf } from "../../engine/apps/server/api.ts";
import { MODELS } from "../support/strict-provider.ts";
import { served } from "./support.ts";

async function workspace(files = {}, directory: "cwd" | "root" | "home" = "cwd") {
  const it = await served([], files);
  const session = await it.daemon.engine.createSession({ cwd: it[directory], model: MODELS.chat });
  await session.close();
  const send = (method: string, route: string, body?: unknown) =>
    it.daemon.api(method, `/workspaces/${workspaceIdOf(session.id)}/fs${route}`, body);
  const paths = async (method: string, route: string, body?: unknown) =>
    (await send(method, route, body)).body.data.map((entry: { path: string }) => entry.path);
  const status = async (...request: Parameters<typeof send>) => (await send(...request)).status;
  return { ...it, send, paths, status };
}

test("a client creates, reads, replaces, lists, moves, copies, searches and deletes", async () => {
  const { send, paths, status, read, daemon } = await workspace({ "a.txt": "one\nneedle\n" });
  const created = await send("POST", "/docs/b.md", { content: "needle too" });
  expect(created).toMatchObject({ status: 201, body: { path: "/docs/b.md", name: "b.md", size_bytes: 10 } });
  expect(await status("POST", "/docs/b.md", { content: "x" })).toBe(409);
  expect(await status("POST", "/a.txt/under", { content: "x" })).toBe(409);
  expect((await send("POST", "/empty", { is_directory: true })).body.is_directory).toBe(true);
  await send("PUT", "/bin", { content: "AP8=", encoding: "base64" });
  expect((await send("GET", "/bin")).body).toMatchObject({ content: "AP8=", encoding: "base64" });
  expect(await status("PUT", "/bin", { content: "not base64!", encoding: "base64" })).toBe(400);
  expect(await paths("GET", "/")).toEqual(["/a.txt", "/bin", "/docs", "/empty"]);
  expect(await paths("GET", "?recursive=true")).toContain("/docs/b.md");
  expect(await paths("GET", "/docs")).toEqual(["/docs/b.md"]);

  expect((await send("POST", "/_/grep", { pattern: "^need" })).body.data[0]).toEqual({
    path: "/a.txt",
    matches: [{ path: "/a.txt", line_number: 2, line: "needle" }],
  });
  for (const path_pattern of ["*.md", "/workspace/docs/**", "docs/"])
    expect(await paths("POST", "/_/grep", { pattern: "needle", path_pattern })).toEqual(["/docs/b.md"]);
  expect(await paths("POST", "/_/grep", { pattern: "needle", path_pattern: "*.none" })).toEqual([]);
  expect(await status("POST", "/_/grep", { pattern: "(" })).toBe(400);

  await send("POST", "/_/copy", { src_path: "/a.txt", dst_path: "/c/d.txt" });
  await send("POST", "/_/move", { src_path: "/workspace/c", dst_path: "e" });
  expect(read("e/d.txt")).toBe("one\nneedle\n");
  expect(await status("POST", "/_/move", { src_path: "e/d.txt", dst_path: "a.txt" })).toBe(409);
  expect(await status("POST", "/_/move", { src_path: "e", dst_path: "e/f" })).toBe(400);
  expect(await status("DELETE", "/e")).toBe(409);
  expect((await send("DELETE", "/e?recursive=true")).body).toEqual({ deleted: true });
  expect((await send("DELETE", "/e")).body).toEqual({ deleted: false });
  expect(await status("POST", "/_/stat", { path: "/e" })).toBe(404);
  expect(await status("DELETE", "/workspace?recursive=true")).toBe(400);

  await send("PUT", "/a.txt", { is_readonly: true });
  expect(await status("PUT", "/a.txt", { content: "no" })).toBe(403);
  await send("PUT", "/a.txt", { content: "yes", is_readonly: false });
  expect(read("a.txt")).toBe("yes");
  expect((await daemon.api("GET", "/openapi.json")).text).toContain("/workspaces/{id}/fs/{path}");
  expect(daemon.warnings).toEqual([]);
});

test("odd names come back as they went in", async () => {
  const { send, read, paths } = await workspace({ "workspace/inner": "x" });
  for (const name of ["a#b", "a?b", "100%", "%2e%2e", "%41", "two words", "é\nz", "back\\slash"]) {
    expect((await send("PUT", `/${encodeURIComponent(name)}`, { content: name })).body.name).toBe(name);
    expect(read(name)).toBe(name);
  }
  expect((await send("GET", "/100%")).body.content).toBe("100%");
  expect(await paths("GET", "/workspace/workspace")).toEqual(["/workspace/workspace/inner"]);
});

test("nothing outside is read, written, listed, searched or removed", async () => {
  const { send, status, paths, at, root, write, read, exists } = await workspace({ "in/a": "kept" });
  write("../outer/secret", "kept secret");
  fs.symlinkSync("../../outer", at("in/out"));
  fs.symlinkSync("../outer/secret", at("leak"));
  fs.symlinkSync("../outer/new", at("dangling"));
  fs.symlinkSync("in/a", at("fine"));
  fs.symlinkSync("loop", at("loop"));
  execFileSync("mkfifo", [at("pipe")]);

  const statuses = {
    "..%2Fouter%2Fsecret": 400,
    "a%00": 400,
    leak: 403,
    "in/out/secret": 403,
    dangling: 403,
    pipe: 400,
    loop: 400,
  };
  for (const [name, expected] of Object.entries(statuses)) {
    const asJson = decodeURIComponent(name);
    expect([await status("GET", `/${name}`), await status("PUT", `/${name}`, { content: "" })], name).toEqual(
      [expected, expected],
    );
    for (const action of ["/_/move", "/_/copy"]) {
      expect(await status("POST", action, { src_path: asJson, dst_path: "got" }), name).toBe(expected);
      expect(await status("POST", action, { src_path: "in/a", dst_path: asJson }), name).toBeOneOf([
        expected,
        409,
      ]);
    }
  }
  expect(await status("POST", "/_/stat", { path: path.join(root, "outer/secret") })).toBe(404);
  expect((await send("GET", "/fine")).body.content).toBe("kept");
  expect(await paths("GET", "?recursive=true")).toEqual(["/fine", "/in", "/in/a"]);
  expect(await paths("POST", "/_/grep", { pattern: "kept" })).toEqual(["/in/a"]);
  expect(await status("DELETE", "/in/out/secret")).toBe(403);
  for (const name of ["in?recursive=true", "leak"]) expect(await status("DELETE", `/${name}`)).toBe(200);
  expect([read("../outer/secret"), exists("../outer/new"), exists("got")]).toEqual([
    "kept secret",
    false,
    false,
  ]);
});

test("the engine's home is closed, though the workspace holds it or is it", async () => {
  const { status, paths, write } = await workspace({ a: "word" }, "root");
  write("../home/note", "word");
  expect(await paths("GET", "?recursive=true")).toEqual(["/project", "/project/a"]);
  expect(await paths("POST", "/_/grep", { pattern: "word", path_pattern: "**" })).toEqual(["/project/a"]);
  expect(await status("GET", "/home/journal.db")).toBe(403);
  expect(await status("PUT", "/home/settings.json", { content: "{}" })).toBe(403);
  expect(await status("DELETE", "/home?recursive=true")).toBe(403);
  expect(await status("POST", "/_/move", { src_path: "home", dst_path: "open" })).toBe(403);
  expect(await (await workspace({}, "home")).status("GET", "")).toBe(403);
});

test("a large file is refused, and a long search says that it was cut", async () => {
  const { send, status, at } = await workspace({ big: "", many: "hit\n".repeat(1001) });
  fs.truncateSync(at("big"), 16 * 1024 * 1024 + 1);
  expect(await status("GET", "/big")).toBe(413);
  const { body } = await send("POST", "/_/grep", { pattern: "hit" });
  expect([body.data[0].matches.length, body.truncated]).toEqual([1000, true]);
});
