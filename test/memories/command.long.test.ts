import { expect, test } from "vitest";
import { project, set } from "../support/project.ts";
import { call, say, together } from "../support/strict-provider.ts";
import { edit, read, WRITABLE, write } from "./support.ts";

test("memories are managed from the command line, and an imported session reaches none", async () => {
  const reads = together(read("/memory/docs/a.md"), read("/memory/user/me"));
  const changes = together(edit("/memory/docs/a.md", "old", "new"), write("/memory/user/me", "private"));
  const it = await project([changes, say("Done."), reads, say("Done."), reads, say("Done.")], {
    source: "old",
  });
  const memory = async (...args: string[]) => (await it.lawful("memory", ...args)).exits(0);
  await memory("create", "docs");
  await memory("put", "docs", "a.md", "source");
  const { sequence } = (await it.run(...set({ ...WRITABLE, subjectMemories: "read_write" })))
    .exits(0)
    .lines.find(({ type }) => type === "memory.written");
  expect((await memory("get", "docs", "a.md")).stdout).toBe("new");
  expect((await it.lawful("replay", "main", "--explain", `${sequence}`)).stdout).toContain(
    "model/permissions/mount.ts",
  );
  expect((await it.lawful("show", "main")).stdout).toContain("stored /a.md in mem_");

  it.write("export", (await it.lawful("export", "main")).stdout);
  await it.lawful("delete", "main");
  (await it.lawful("import", "export")).exits(0);
  (await it.lawful("fork", "main", "--at", "1", "--name", "fork")).exits(0);
  for (const name of ["main", "fork"]) {
    (await it.lawful("resume", name, "again")).exits(0);
    expect(it.results().slice(-2)).toEqual(Array(2).fill(expect.stringContaining("does not exist")));
  }
  await it.replaysClean();

  const piped = it.start(["memory", "put", "docs", "b/c"]);
  piped.child.stdin.end("piped");
  (await piped.done).exits(0);
  await memory("remove", "docs", "a.md");
  expect((await memory("list", "docs")).stdout).toBe("/b/\n/b/c  5 bytes\n");
  await memory("archive", "docs");
  expect((await it.lawful("memory", "get", "docs", "b/c")).exits(2).stderr).toContain("is archived");
  await memory("restore", "docs");
  await memory("delete", "docs");
  expect((await memory("list", "--archived", "--json")).lines).toMatchObject([{ scope: "user" }]);
}, 120_000);

test.for(["none", "bubblewrap"])(
  "a kernel's fs reaches mounts under the transport %s",
  { timeout: 60_000 },
  async (transport) => {
    const code = `
def reason(act):
    try:
        act()
    except Exception as error:
        return error.reason
print(reason(lambda: fs.write("/memory/docs/a.md", "blind")), reason(lambda: fs.read("/memory/docs/none")))
print(fs.write("/memory/docs/a.md", fs.read("/memory/docs/a.md") + " new"), fs.write("/memory/docs/a.md", "old newer"))
print(list(fs.glob("*.md", "/memory/docs")), fs.grep("newer")[0].path, reason(lambda: fs.write("ro/b", "")))`;
    const it = await project([call("python", { code }), say("Done.")], { source: "old" });
    await it.lawful("memory", "create", "docs");
    await it.lawful("memory", "put", "docs", "a.md", "source");
    const memories = [...(WRITABLE.memories ?? []), { memory: "docs", path: "ro" }];
    const run = (
      await it.run(...set({ memories, transport: transport === "none" ? null : transport }))
    ).exits(0);
    expect(it.results()[0]).toContain(
      "failed missing\n/memory/docs/a.md /memory/docs/a.md\n['/memory/docs/a.md'] ro/a.md refused",
    );
    expect(run.data("memory.written")).toHaveLength(2);
    await it.replaysClean();
  },
);
