import { expect, test } from "vitest";
import { project, set } from "../support/project.ts";
import { call, say, together } from "../support/strict-provider.ts";

const skill = (name: string) => `---\nname: ${name}\ndescription: A skill.\n---\nBODY-OF-${name}\n`;

const CELL = `
import os, greeting, helper, team_tools, scripts.own
print(greeting.TEXT, helper.TEXT, team_tools.TEXT, scripts.own.TEXT)
print("writable:", os.access(greeting.__file__, os.W_OK), "rest:", os.path.exists("../private.txt"))`;

test.each([
  ["the default sandbox", { sandbox: {} }, "rest: True"],
  ["the bubblewrap transport", { transport: "bubblewrap" }, "rest: False"],
])("under %s, a home's skill can be read and imported, and hides no module", async (_, settings, rest) => {
  const reading = call("read_file", { path: "../.agents/skills/greet/SKILL.md" });
  const it = await project([reading, call("python", { code: CELL }), say("Done.")], {
    "scripts/own.py": "TEXT = 'own'",
    "../private.txt": "MADE-UP",
    "../.agents/skills/greet/SKILL.md": skill("greet"),
    "../.agents/skills/greet/src/greeting/__init__.py": "TEXT = 'package'",
    "../.agents/skills/greet/scripts/__init__.py": "",
    "../.agents/skills/greet/scripts/helper.py": "TEXT = 'script'",
    "../home/settings.json": '{"skills": ["skills"]}',
    "../home/skills/team/SKILL.md": skill("team"),
    "../home/skills/team/team_tools.py": "TEXT = 'team'",
  });
  (await it.run(...set(settings))).exits(0);
  expect(it.results()[0]).toContain("BODY-OF-greet");
  expect(it.results()[1]).toContain(`package script team own\nwritable: False ${rest}`);
  await it.replaysClean();
});

test("a subagent in a copy gets the instructions above it, and the skills that git ignores", async () => {
  const spawn = call("spawn_agent", { prompt: "CHILD", workspace: "isolated" });
  const work = together(
    call("read_file", { path: "lib/a.js" }),
    call("python", { code: "import notes.text" }),
  );
  const it = await project(
    ({ userTexts, results }) => {
      if (results.length > 0) return say("Done.");
      return userTexts[0] === "CHILD" ? work : spawn;
    },
    {
      ".git/HEAD": "",
      "AGENTS.md": "ROOT-RULE",
      ".claude/skills/notes/SKILL.md": skill("notes"),
      ".claude/skills/notes/notes/text.py": "print('IMPORTED')",
      "web/lib/AGENTS.md": "LIB-RULE",
      "web/lib/a.js": "1",
    },
  );
  (await it.run("--cwd", "web", "--system-prompt", "MINE")).exits(0);
  const ofChild = it.provider.requests.findLast(({ userTexts }) => userTexts[0] === "CHILD");
  expect(it.provider.requests[0]?.system).toMatch(/^MINE\n/);
  expect(ofChild?.system).toMatch(/notes\/SKILL.md.*ROOT-RULE/s);
  expect(ofChild?.results[0]).toContain("LIB-RULE");
  expect(ofChild?.results[1]).toContain("IMPORTED");
  expect(it.exists(".claude/skills/notes/notes/__pycache__")).toBe(false);
  await it.replaysClean();
});
