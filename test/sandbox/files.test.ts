import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { describe, expect, test } from "vitest";
import { HeadAndTail } from "../../engine/adapters/sandbox/denials.ts";
import { scratchFolder } from "../support/project.ts";
import { call, say, together } from "../support/strict-provider.ts";
import { confined, GIT_IDENTITY, MECHANISMS } from "./support.ts";

const HOME_FILES = {
  ".aws/credentials": "MADE-UP-AWS",
  ".config/gh/hosts.yml": "MADE-UP-GH",
  ".config/tool/settings": "plain",
  ".netrc": "MADE-UP-NETRC",
  ".ssh/id_ed25519": "MADE-UP-SSH",
  ".ssh/id_ed25519.pub": "public",
  ".ssh/known_hosts": "hosts",
  ".npmrc": "registry=https://me:MADE-UP@npm.test/\r\n//npm.test/:_authToken=MADE-UP-NPM\r\nfund=false\r\n",
  "dotfiles/kube": "MADE-UP-LINKED",
  "notes.txt": "plain",
  "added/file": "plain",
  "project/file": "plain",
  "home/settings.json": "{}",
};

/** What may be done with each: read, write, both or neither. */
const EXPECTED = {
  "project/file": "rw",
  "added/file": "rw",
  "notes.txt": "r",
  ".config/tool/settings": "r",
  ".ssh/id_ed25519.pub": "r",
  ".ssh/known_hosts": "r",
  ".netrc": "r",
  ".ssh/id_ed25519": "",
  ".aws/credentials": "",
  ".config/gh/hosts.yml": "",
  "dotfiles/kube": "",
  "project/link": "",
  "home/settings.json": "",
  "home/journal.db": "",
};

describe.each(MECHANISMS)("%s", (mechanism) => {
  test("commands, Python and the file tools reach the same files", async (context) => {
    const names = Object.keys(EXPECTED).map((name) => `../${name}`);
    const cell = `
def can(name, mode):
    try:
        open(name, mode).close()
        return mode.replace("a", "w")
    except OSError:
        return ""
print([can(name, "r") + can(name, "a") for name in ${JSON.stringify(names)}])`;
    const script = [
      together(...names.map((path) => call("read_file", { path }))),
      together(...names.map((path) => call("edit_file", { path, old_text: "plain", new_text: "edited" }))),
      together(call("python", { code: cell }), call("grep_files", { pattern: "MADE-UP-[AGLS]", path: ".." })),
      call("read_file", { path: "/proc/self/environ" }),
      say("done"),
    ];
    const it = await confined(context, mechanism, script, HOME_FILES);
    fs.symlinkSync("../.aws/credentials", it.at("link"));
    fs.mkdirSync(it.at("../.kube"));
    fs.symlinkSync("../dotfiles/kube", it.at("../.kube/config"));
    const settings = { writableFolders: [it.at("../added")], sandbox: { readable: [it.at("../.netrc")] } };
    const { session, sh } = await it.open({ settings });
    const expected = Object.values(EXPECTED);

    const tried = `for f in ${names.join(" ")}; do cat $f &>/dev/null && printf r; (: >>$f) 2>/dev/null && printf w; printf ,; done`;
    expect(await sh(tried)).toBe(`${expected.join(",")},`);
    await session.run("go");
    const done = it.data("tool.completed");
    const passes = (tool: string, name: string) =>
      it.data("tool.started").some(({ tool_call: asked }) => {
        const isIt = asked.name === tool && (asked.arguments as { path: string }).path === name;
        return isIt && done.some((end) => end.tool_call_id === asked.id && end.success);
      });
    expect(
      names.map((name) => (passes("read_file", name) ? "r" : "") + (passes("edit_file", name) ? "w" : "")),
    ).toEqual(expected);
    expect(
      JSON.parse(done.find((end) => end.tool_name === "python")?.text?.replaceAll("'", '"') ?? ""),
    ).toEqual(expected);
    expect(done.at(-1)).toMatchObject({ cause: "secret_path" });
    expect(it.requests.at(-1)?.raw).not.toMatch(/MADE-UP-(AWS|GH|SSH|LINKED|NPM)/);

    expect(await sh('cat "$NPM_CONFIG_USERCONFIG"')).toBe("registry=https://npm.test/\r\nfund=false");
    expect(
      await sh("cat ~/.npmrc; ln ~/.ssh/id_ed25519 key; cat key; mv ~/.aws aws; cat aws/*"),
    ).not.toContain("MADE-UP");
    expect(it.data("session.created")[0].sandbox).toEqual(it.confinement);
    expect((await it.audit()).findings).toEqual([]);
  });

  test("what was blocked is reported with the setting that opens it, and nothing else is", async (context) => {
    const commands = ["cat ~/.aws/credentials; true", "mkdir ~/new", "cat /no/such/file; cat ~/.docker/x"];
    const script = [...commands.map((command) => call("bash", { command })), say("done")];
    const it = await confined(context, mechanism, script, HOME_FILES);
    await (await it.create()).run("go");
    expect(it.results()).toEqual([
      expect.stringMatching(/The sandbox blocked \S+\.aws\/credentials.*sandbox\.readable/),
      expect.stringMatching(/The sandbox blocked a write to \S+\/new.*writableFolders/),
      expect.not.stringContaining("sandbox"),
    ]);
  });

  test("a store that a variable names is hidden even in /tmp, and a cache that is deleted comes back", async (context) => {
    const it = await confined(context, mechanism);
    it.env.KUBECONFIG = `${scratchFolder()}/config`;
    it.env.HOME = "/nonexistent";
    fs.writeFileSync(it.env.KUBECONFIG, "MADE-UP");
    const { sh } = await it.open();
    const command = 'cat $KUBECONFIG 2>/dev/null; touch "$XDG_CACHE_HOME/a" && echo written';
    expect(await sh(command)).toBe("written");
    fs.rmSync(`${it.home}/cache`, { recursive: true });
    expect(await sh(command)).toBe("written");
  });

  test("git commits from a subfolder and a linked worktree, but a forged .git opens nothing", async (context) => {
    const it = await confined(context, mechanism, [], { ".gitconfig": GIT_IDENTITY, "project/sub/a": "1" });
    const setUp =
      "git init -q; git add -A; git commit -qm one; git worktree add -q ../linked; mkdir ../forged";
    execFileSync("sh", ["-ec", setUp], { cwd: it.cwd, env: it.env });
    it.write("../forged/.git", `gitdir: ${it.at(".git/worktrees/linked")}\n`);
    const commit = "echo 2 > a; git add a && git commit -qm two; git log -1 --format=%s";
    const inFolder = async (cwd: string, command: string) =>
      (await it.open({ cwd: it.at(cwd), name: cwd })).sh(command);

    expect(await inFolder("sub", `${commit}; touch ../beside 2>/dev/null`)).toBe("two");
    expect(await inFolder("../linked", commit)).toBe("two");
    await inFolder("../forged", "touch ../project/.git/planted");
    expect([it.exists("beside"), it.exists(".git/planted")]).toEqual([false, false]);
  });
});

test("Landlock says to move a home that lies in the project", async (context) => {
  const it = await confined(context, "landlock");
  await expect(it.create({ cwd: it.root })).rejects.toThrow(
    /the engine's home.*move it by setting LAWFUL_HOME/,
  );
});

test("bubblewrap hides the homes and stores in the project, and they cannot be moved aside", async (context) => {
  const it = await confined(context, "bubblewrap", [], HOME_FILES);
  const { sh } = await it.open({ cwd: it.root });
  const tries = "mv .config aside; mv home away; cat {.config,aside}/gh/* {home,away}/settings.json .netrc";
  expect(await sh(`(${tries}) 2>/dev/null; touch new && echo written`)).toBe("written");
  expect([it.exists("../aside/gh"), it.exists("../home/settings.json")]).toEqual([false, true]);
});

test("with the engine's home in the project, git adds nothing from it", async (context) => {
  const it = await confined(context, "bubblewrap");
  const { sh } = await it.open({ cwd: it.root });
  const work = "touch $XDG_CACHE_HOME/cached own; git init -q; git add -A; git ls-files own home";
  expect(await sh(work)).toBe("own");
});

test.for([1000, 20_000, 70_000])("both ends of an output in chunks of %i are searched for blocks", (size) => {
  const whole = Array.from({ length: 20_000 }, (_, line) => line).join("\n");
  const ends = new HeadAndTail();
  for (let at = 0; at < whole.length; at += size) ends.add(Buffer.from(whole.slice(at, at + size)));
  expect(ends.text).toBe(whole.slice(0, 16_384) + whole.slice(-16_384));
});
