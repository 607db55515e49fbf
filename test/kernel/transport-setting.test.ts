import fs from "node:fs";
import { expect, test } from "vitest";
import { checkedSandboxCwd } from "../../engine/adapters/process/transports.ts";
import { OutsideMounts } from "../../engine/adapters/process/wrapped/path-map.ts";
import { givenLayer, layerOfFlags, layersOnDisk, mergeLayers } from "../../engine/base/settings/layers.ts";
import { library } from "../support/library.ts";
import { set } from "../support/project.ts";
import { passThrough, scratchLayout, shellUnder } from "./transport-support.ts";

test("paths are mapped both ways, by the deepest mount, and links are followed on the host", () => {
  const place = scratchLayout();
  const { root, cwd } = place;
  const data = `${root}/data`;
  fs.mkdirSync(`${data}/deep`, { recursive: true });
  const links = { out: root, dangling: `${root}/new`, across: `${data}/deep`, loop: "loop" };
  for (const [name, target] of Object.entries(links)) fs.symlinkSync(target, `${cwd}/${name}`);
  const pathMap = [
    { sandbox: "/box", host: cwd },
    { sandbox: "/box/data", host: data },
  ];
  const { toHost, toSandbox, python, identity } = shellUnder(
    { ...passThrough(cwd), pathMap },
    place,
  ).transport;

  const inside = {
    "/box": cwd,
    "./new//file": `${cwd}/new/file`,
    "/box/data/a": `${data}/a`,
    "data/../a": `${cwd}/a`,
    "across/a": `${data}/deep/a`,
    "across/../a": `${data}/a`,
  };
  for (const [name, onHost] of Object.entries(inside)) expect(toHost(name, "/box"), name).toBe(onHost);
  for (const name of ["/boxes/a", "../a", "~", "~/a", "out/a", "out/../a", "dangling", cwd])
    expect(() => toHost(name, "/box"), name).toThrow(OutsideMounts);
  expect(() => toHost("loop", "/box")).toThrow(/loop cannot be reached/);

  const onHost = [cwd, `${data}/a`, `${cwd}/data/covered`, root, `${cwd}/out/a`];
  expect(onHost.map(toSandbox)).toEqual(["/box", "/box/data/a", null, null, null]);
  expect(python).toBe("python3");
  expect(identity).not.toBe(shellUnder(passThrough(cwd), place).transport.identity);
});

test("a file's paths are read from its folder, and a later layer replaces the transport whole", () => {
  const { cwd, home } = scratchLayout();
  const transport = {
    argvPrefix: ["./wrap", "./a"],
    env: ["LANG"],
    pathMap: [{ sandbox: "/box", host: "x" }],
  };
  fs.writeFileSync(`${home}/settings.json`, JSON.stringify({ transport }));
  const onDisk = layersOnDisk(home, cwd);
  expect(onDisk.transport).toEqual({
    argvPrefix: [`${home}/wrap`, "./a"],
    env: ["LANG"],
    pathMap: [{ sandbox: "/box", host: `${home}/x` }],
  });
  for (const later of [passThrough(cwd), "bubblewrap", null])
    expect(mergeLayers(onDisk, givenLayer({ transport: later })).transport).toEqual(later);
});

test("a transport that cannot work stops the start, with the fix", async () => {
  const it = await library();
  const good = passThrough(it.cwd);
  const faults: [unknown, RegExp][] = [
    ["bwrap", /transport must be "bubblewrap", null, or an object/],
    [[good], /transport must be "bubblewrap"/],
    [{ ...good, argvPrefix: [] }, /transport.argvPrefix must be a program and its arguments/],
    [{ ...good, pathMap: [{ host: "." }] }, /transport.pathMap must be a list of shared folders/],
    [{ ...good, pathmap: [] }, /the nearest is "transport.pathMap"/],
    [{ ...good, env: ["A=1"] }, /transport.env must be a list of names/],
    [{ ...good, env: ["OPENAI_API_KEY"] }, /remove OPENAI_API_KEY from transport.env/],
    [{ ...good, argvPrefix: ["no-such-wrapper"] }, /no-such-wrapper was not found; install it/],
    [{ ...good, pathMap: [...good.pathMap, ...good.pathMap] }, /two mounts at/],
  ];
  for (const [transport, message] of faults) {
    await expect(it.create({ settings: { transport } as never })).rejects.toMatchObject({
      code: "bad_input",
      message: expect.stringMatching(message),
    });
  }
  await expect(it.create({ settings: { transport: good, verify: "auto" } as never })).rejects.toThrow(
    /where a transport cannot write; give the command/,
  );
  expect(() => layerOfFlags(["transport.python=py"])).toThrow(/given whole.*lacks argvPrefix/);
  expect(() => checkedSandboxCwd("bubblewrap", it.cwd, { PATH: it.root })).toThrow(/apt install bubblewrap/);

  const outside = await it.run(...set({ transport: passThrough(it.at("part")) }));
  expect(outside.exits(2).stderr + outside.stdout).toMatch(/is in no mount of the transport; add/);
  expect(it.requests).toEqual([]);
});
