import fs from "node:fs";
import { expect, test } from "vitest";
import { readFrontMatter } from "../../engine/features/skills/front-matter.ts";
import { planNew } from "../../engine/session/planner.ts";
import { project } from "../support/project.ts";
import { MODELS } from "../support/strict-provider.ts";

const skill = (name: string, description: string) =>
  `---\nname: ${name}\ndescription: ${description}\n---\nBODY\n`;

test.each([
  [">\n  Folded\n  text", "Folded text"],
  ['"Quoted: text" # comment', "Quoted: text"],
  ["Use when: asked", "Use when: asked"],
  ["Use it\n  when: asked\n\nlicense: MIT", "Use it when: asked"],
  ["|\n  Two\n\n  parts\nargument-hint: [file] [line]", "Two parts"],
])("the description %j is read", (written, description) => {
  expect(readFrontMatter(skill("2048", written), "2048")).toMatchObject({
    name: "2048",
    description,
    flaws: [],
  });
});

test("a skill without a name gets its folder's", () => {
  const { name, flaws } = readFrontMatter("---\ndescription: Text\n---\n", "notes");
  expect([name, flaws]).toEqual(["notes", ["its front matter should have a name"]]);
});

test("skills come from the setting, the repository and the home, and a broken one is named", async () => {
  const it = await project([], {
    ".git/HEAD": "",
    "web/a.js": "",
    ".claude/skills/same/SKILL.md": Buffer.from(
      `\uFEFF${skill("same", "PROJECT")}`.replaceAll("\n", "\r\n"),
      "utf16le",
    ),
    ".agents/skills/bad-yaml/SKILL.md": skill("bad-yaml", "[open"),
    ".agents/skills/bare/SKILL.md": "# No front matter",
    ".agents/skills/manual/SKILL.md": skill("manual", "HIDDEN\ndisable-model-invocation: true"),
    "../.agents/skills/same/SKILL.md": skill("same", "SHADOWED"),
    "../.claude/skills/mine/SKILL.md": skill("mine", "HOME"),
    "../team/group/ours/SKILL.md": skill("ours", "SETTING"),
    "../far/SKILL.md": skill("far", "OUTSIDE"),
  });
  fs.symlinkSync(it.at("../far"), it.at(".agents/skills/far"));
  const plan = (skills: string[]) =>
    planNew({ cwd: it.at("web"), model: MODELS.chat, settings: { skills } }, it.home, it.env);
  const { setup, warnings } = await plan([it.at("../team")]);
  expect(setup.system.match(/(?<=SKILL\.md\): ).*/g)).toEqual(["SETTING", "PROJECT", "HOME"]);
  expect(setup.system).not.toContain("BODY");
  expect(warnings).toEqual([
    expect.stringMatching(/far .*link out of the repository/),
    expect.stringMatching(/bad-yaml.* is skipped.*not valid YAML/),
    expect.stringMatching(/bare.* is skipped.*front matter/),
  ]);
  await expect(plan([it.at("../missing")])).rejects.toThrow("in skills does not exist");
});
