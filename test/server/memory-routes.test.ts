import { expect, test } from "vitest";
import { served } from "./support.ts";

test("a client manages a memory and its files", async () => {
  const { api, warnings } = (await served()).daemon;
  const status = async (...request: Parameters<typeof api>) => (await api(...request)).status;
  const paths = async (...request: Parameters<typeof api>) =>
    (await api(...request)).body.data.map((file: { path: string }) => file.path);
  const created = await api("POST", "/memories", { name: "Team notes", description: "Runbooks" });
  expect(created).toMatchObject({ status: 201, body: { status: "active", source_type: "manual" } });
  const [memory, fs] = [`/memories/${created.body.id}`, `/memories/${created.body.id}/fs`];
  expect((await api("POST", "/memories", { name: "Team notes" })).body).toMatchObject({
    status: 409,
    code: "taken",
  });
  expect((await api("PATCH", memory, { name: "Notes" })).body).toMatchObject({
    name: "Notes",
    description: "Runbooks",
  });
  expect((await api("GET", "/memories?search=runb")).body.data).toHaveLength(1);
  expect((await api("GET", "/memories?search=other")).body.data).toHaveLength(0);

  expect(await status("POST", `${fs}/facts/a%20%23.md`, { content: "one" })).toBe(201);
  expect(await status("POST", `${fs}/facts/a%20%23.md`, { content: "two" })).toBe(409);
  expect(await status("POST", `${fs}/empty`, { is_directory: true })).toBe(201);
  const { sha256: replaces } = (await api("POST", `${fs}/_/stat`, { path: "facts/a #.md" })).body;
  expect(await status("PUT", `${fs}/facts/a%20%23.md`, { content: "needle", replaces })).toBe(200);
  expect(await status("PUT", `${fs}/facts/a%20%23.md`, { content: "late", replaces })).toBe(409);
  await api("PUT", `${fs}/bin`, { content: "AP8=", encoding: "base64" });
  expect((await api("GET", `${fs}/bin`)).body).toMatchObject({ content: "AP8=", encoding: "base64" });
  expect((await api("GET", `${fs}/_/download/facts/a%20%23.md`)).text).toBe("needle");
  expect(await paths("GET", fs)).toEqual(["/bin", "/empty", "/facts", "/facts/a #.md"]);
  expect(await paths("GET", `${fs}/facts`)).toEqual(["/facts/a #.md"]);
  expect(await paths("POST", `${fs}/_/grep`, { pattern: "ne+dle", path_pattern: "*.md" })).toEqual([
    "/facts/a #.md",
  ]);
  expect(await status("PUT", `${fs}/..%2Fx`, { content: "" })).toBe(400);
  expect(await status("PUT", `${fs}/big`, { content: "x".repeat(4 * 1024 * 1024 + 1) })).toBe(413);
  expect([await status("DELETE", `${fs}/facts`), await status("DELETE", `${fs}/facts`)]).toEqual([204, 404]);

  expect([await status("DELETE", memory), await status("GET", fs)]).toEqual([204, 409]);
  expect((await api("GET", "/memories")).body.data).toEqual([]);
  expect((await api("GET", "/memories?include_archived=true")).body.data).toMatchObject([
    { status: "archived" },
  ]);
  expect([await status("DELETE", `${memory}?purge=true`), await status("GET", memory)]).toEqual([204, 404]);
  expect(warnings).toEqual([]);
});

test("syncing is refused, and a user's store is not served", async () => {
  const { api, engine } = (await served()).daemon;
  const { id } = await engine.memories.create({ name: "plain" });
  const refusals = [
    await api("POST", "/memories", { name: "git", source: { type: "git", url: "x" } }),
    await api("POST", `/memories/${id}/sync`),
  ];
  expect(refusals).toMatchObject(Array(2).fill({ status: 400, body: { code: "not_supported" } }));

  await engine.memories.write("user:ada", "a", "private");
  const own = `/memories/${(await engine.memories.get("user:ada")).id}`;
  for (const route of [own, `${own}/fs`, `${own}/fs/a`, `${own}/fs/_/download/a`, "/memories/user:ada/fs"])
    expect((await api("GET", route)).status, route).toBe(404);
  expect((await api("DELETE", own)).status).toBe(404);
  expect((await api("GET", "/memories")).body.data).toMatchObject([{ id }]);
});
