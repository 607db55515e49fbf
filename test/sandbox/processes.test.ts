import { randomInt } from "node:crypto";
import fs from "node:fs";
import { describe, expect, test } from "vitest";
import { confined, dial, hostServer, MECHANISMS, processesWith, serve } from "./support.ts";

describe.each(MECHANISMS)("%s", (mechanism) => {
  test("commands share servers and temporary files, and all of it ends with the session", async (context) => {
    const it = await confined(context, mechanism);
    const { session, sh } = await it.open();
    const seconds = `600.${randomInt(1e9)}`;

    await sh(`${serve('0, "127.0.0.1"')}; echo $! > "$TMPDIR/pid"; mkdir "$XDG_CACHE_HOME/tool"`);
    const ask = dial(`${it.read("port")}, "127.0.0.1"`);
    expect(await sh(`${ask}; kill $(cat "$TMPDIR/pid") && echo ' stopped' > /dev/stderr`)).toBe(
      "OWN stopped",
    );
    await sh(`(ulimit -S -x 1; setsid env -i sleep ${seconds} &>/dev/null &)`);
    const tmp = await sh('echo "$TMPDIR"');
    expect([processesWith(seconds).length, fs.existsSync(tmp)]).toEqual([1, true]);
    await session.close();
    expect([processesWith(seconds).length, fs.existsSync(tmp)]).toEqual([0, false]);
  });

  test("a command that kills the sandbox frees nothing, and the next gets a new one", async (context) => {
    const it = await confined(context, mechanism);
    const { session, sh } = await it.open();
    const seconds = `600.${randomInt(1e9)}`;
    const ended = await session.bash(
      `(setsid env -i sleep ${seconds} &>/dev/null &); kill -9 $PPID; sleep 600`,
    );
    expect(ended.error).toMatch(/The sandbox ended/);
    expect(processesWith(seconds)).toEqual([]);
    expect(await sh("echo again")).toBe("again");
  });

  test("commands reach neither the engine nor the host's sockets, but for one that is opened", async (context) => {
    const it = await confined(context, mechanism);
    const abstract = `lawful-test-${randomInt(1e9)}`;
    for (const path of [it.at("../closed.sock"), it.at("../open.sock"), `\0${abstract}`])
      await hostServer({ path });
    const { sh } = await it.open({ settings: { sandbox: { readable: [it.at("../open.sock")] } } });
    const { gaps } = it.confinement;

    const engine = `kill -0 ${process.pid} && echo signalled; cat /proc/${process.pid}/environ /proc/$PPID/environ`;
    expect(await sh(`(${engine}) 2>/dev/null; echo end`)).toBe("end");
    const sockets = ['"../open.sock"', '"own.sock"', '"../closed.sock"', `"\\0${abstract}"`];
    const said = await sh(`${serve('"own.sock"')}; ${sockets.map(dial).join("; echo /; ")}`);
    const [open, own, named, unnamed] = said.split("/\n").map((text) => text.trim());
    expect([open, own]).toEqual(["HOST", "OWN"]);
    expect(named === "HOST").toBe(mechanism === "landlock" && gaps.includes("named_sockets"));
    expect(unnamed === "HOST").toBe(gaps.includes("abstract_sockets"));
  });

  test("with no network, not even the host's loopback is reached", async (context) => {
    const it = await confined(context, mechanism);
    const { port } = await hostServer({ port: 0, host: "127.0.0.1" });
    const ask = dial(`${port}, "127.0.0.1"`);
    expect(await (await it.open({ name: "open" })).sh(ask)).toBe("HOST");
    const { sh } = await it.open({ settings: { sandbox: { network: "none" } } });
    expect(await sh(ask)).toMatch(/^(ECONNREFUSED|ENETUNREACH)/);
  });
});

test("a listed network leads only to the proxy and to the session's own servers", async (context) => {
  const it = await confined(context, "bubblewrap");
  const { port } = await hostServer({ port: 0, host: "127.0.0.1" });
  const settings = { sandbox: { network: "listed" }, network: { allowed: ["allowed.test"] } } as const;
  const { sh } = await it.open({ settings });

  await sh(serve('0, "127.0.0.1"'));
  const direct = [it.read("port"), port].map((each) => dial(`${each}, "127.0.0.1"`));
  expect(await sh(direct.join("; "))).toMatch(/^OWNECONNREFUSED/);
  const get =
    'http.get(process.env.HTTP_PROXY, { path: "http://other.test/" }, (r) => console.log(r.resume().statusCode))';
  expect(await sh(`node -e '${get}'`)).toBe("403");
  expect(it.data("job.ended").at(-1)?.diagnostics).toEqual([expect.stringMatching(/other\.test.*network/)]);
});

test("Landlock refuses a listed network, which it cannot enforce", async (context) => {
  const it = await confined(context, "landlock");
  const creating = it.create({ settings: { sandbox: { network: "listed" } } });
  await expect(creating).rejects.toThrow(/Landlock cannot enforce.*uid map.*install bubblewrap/);
});
