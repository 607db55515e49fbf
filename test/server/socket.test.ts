import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { socketCall } from "../../engine/apps/cli/live/socket-call.ts";
import { defaultSocket, ownUid } from "../../engine/apps/server/http/socket-path.ts";
import { follow, scratchFolder } from "../support/project.ts";
import { listening } from "./listen-support.ts";

const NOBODY = 65_534;
const modeOf = (file: string) => fs.statSync(file).mode & 0o777;
const refusalAt = (socket: string) =>
  listening({ socket }).then(
    () => "it listens",
    (error) => `${error.code}: ${error.message}`,
  );

test("missing directories are made private and the socket is 0600, whatever the umask", async () => {
  const root = scratchFolder();
  const umask = process.umask(0);
  const { socket, url } = await listening({ socket: path.join(root, "a/b/d.sock") }).finally(() => {
    expect(process.umask(umask)).toBe(0);
  });
  expect(["a", "a/b", "a/b/d.sock"].map((name) => modeOf(path.join(root, name)))).toEqual([
    0o700, 0o700, 0o600,
  ]);
  expect(url).toBeUndefined();
  expect((await socketCall(socket)("GET", "/sessions")).status).toBe(200);
});

test("each home has its own default socket, by whatever path it is named", () => {
  const [one, other] = [scratchFolder(), scratchFolder()];
  fs.symlinkSync(one, path.join(other, "link"));
  expect(path.dirname(defaultSocket(one, {}))).toBe(`/tmp/lawful-${ownUid()}`);
  expect(path.dirname(defaultSocket(one, { TMPDIR: other }))).toBe(`${other}/lawful-${ownUid()}`);
  expect(defaultSocket(one, {})).not.toBe(defaultSocket(other, {}));
  expect(defaultSocket(path.join(other, "link"), {})).toBe(defaultSocket(one, {}));
});

test("a directory that others could write to is refused, with its fault and the fix", async () => {
  const root = scratchFolder();
  const at = (name: string) => path.join(root, name);
  for (const mode of ["755", "720", "702", "1777"]) {
    fs.mkdirSync(at(mode));
    fs.chmodSync(at(mode), mode);
  }
  fs.symlinkSync(at("755"), at("link"));
  fs.writeFileSync(at("file"), "");

  expect(await refusalAt(at("755/d.sock"))).toBe("it listens");
  for (const mode of ["720", "702", "1777"])
    expect(await refusalAt(at(`${mode}/d.sock`))).toMatch(
      new RegExp(`^bad_input: .*${at(mode)} has mode ${mode}.*chmod go-w`),
    );
  expect(await refusalAt(at("link/e.sock"))).toMatch(/^bad_input: .*symbolic link; remove it/);
  expect(await refusalAt(at("file/d.sock"))).toMatch(/^bad_input: .*not a directory; remove it/);
  expect(await refusalAt(at("file/deeper/d.sock"))).toMatch(/^bad_input: /);
});

test("a path may have 107 bytes and no more", async () => {
  const root = scratchFolder();
  const longest = path.join(root, "s".repeat(106 - root.length));
  expect(await refusalAt(`${longest.slice(0, -1)}é`)).toMatch(/has 108 bytes.*shorter/);
  await listening({ socket: longest });
  expect(fs.readdirSync(root)).toEqual([path.basename(longest)]);
});

test("a dead socket is replaced, and a live one or a file is left alone", async () => {
  const root = scratchFolder();
  const [socket, file] = [path.join(root, "d.sock"), path.join(root, "notes")];
  const holder = follow(
    spawn(process.execPath, ["-e", "net.createServer().listen(process.argv[1], console.log)", socket]),
  );
  await once(holder.child.stdout, "data");
  expect(await refusalAt(socket)).toMatch(/is listening on .* already/);
  holder.child.kill("SIGKILL");
  await holder.done;

  expect(fs.statSync(socket).isSocket()).toBe(true);
  const { close } = await listening({ socket });
  expect((await socketCall(socket)("GET", "/sessions")).status).toBe(200);
  await close();
  expect(fs.existsSync(socket)).toBe(false);

  fs.writeFileSync(file, "mine");
  expect(await refusalAt(file)).toMatch(/is not a socket/);
  expect(fs.readFileSync(file, "utf8")).toBe("mine");
});

test("another user's directory is refused", async ({ skip }) => {
  skip(ownUid() !== 0, "only root can give a directory to another user");
  const root = scratchFolder();
  fs.chownSync(root, NOBODY, NOBODY);
  expect(await refusalAt(path.join(root, "d.sock"))).toMatch(/belongs to uid 65534/);
});

const VISITOR = `
  process.setgid(${NOBODY});
  process.setuid(${NOBODY});
  const seen = { connected: false, bytes: 0 };
  net.connect(process.argv[1], () => (seen.connected = true))
    .on("data", (data) => (seen.bytes += data.length))
    .on("error", (error) => seen.connected || (seen.error = error.code))
    .on("close", () => console.log(JSON.stringify(seen)))
    .write("GET /api/v1/sessions HTTP/1.1\\r\\nHost: x\\r\\nConnection: close\\r\\n\\r\\n");`;

test("a second user is stopped by the socket's mode and, without that, by its uid", async ({ skip }) => {
  skip(ownUid() !== 0, "only root can start a process as a second user");
  const { socket, warnings, bodies } = await listening();
  const visit = async () =>
    (await follow(spawn(process.execPath, ["-e", VISITOR, socket])).done).exits(0).last;

  fs.chmodSync(path.dirname(socket), 0o755);
  expect(await visit()).toEqual({ connected: false, bytes: 0, error: "EACCES" });
  fs.chmodSync(socket, 0o666);
  expect(await visit()).toEqual({ connected: true, bytes: 0 });
  expect(bodies).toEqual([]);
  expect(warnings).toEqual([expect.stringContaining("from uid 65534")]);
  expect((await socketCall(socket)("GET", "/sessions")).status).toBe(200);
});

test("a process that carries the sandbox's mark is closed out, and so are its children", async () => {
  const { socket, bodies, warnings } = await listening();
  const client = `require("http").get({ socketPath: process.argv[1] }, (reply) => console.log(reply.resume().statusCode))
    .on("error", () => console.log("closed"))`;
  const script = `"$@"; ulimit -x 999; setsid -w "$@"`;
  const run = await follow(spawn("bash", ["-c", script, "-", process.execPath, "-e", client, socket])).done;
  expect([run.stdout, bodies.length]).toEqual(["200\nclosed\n", 1]);
  expect(warnings).toEqual([expect.stringContaining("a session's commands may not use")]);
});
