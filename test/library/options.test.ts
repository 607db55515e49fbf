import { expect, test } from "vitest";
import { openEngine } from "../../engine/index.ts";
import { library } from "../support/library.ts";

test("an unknown option is an error that says where it belongs, and nothing is stored", async () => {
  const { create, engine, home } = await library();
  await expect(create({ policy: { readOnly: true } })).rejects.toThrow(/"policy".*\{settings: \{policy/);
  await expect(create({ systemPromt: "x" })).rejects.toThrow('the nearest is "systemPrompt"');
  expect(await engine.sessions()).toEqual([]);

  const session = await create();
  const mistakes = [
    [() => openEngine({ hom: home }), '"home"'],
    [() => engine.openSession(session.id, { maxRounds: 1 }), "{settings: {maxRounds"],
    [() => engine.openSession(session.id, { cwd: "/" }), "only createSession"],
    [() => engine.send(session.id, "hi", { keys: "a" }), '"key"'],
    [() => session.run("hi", { maxRounds: 1 }), "takes only the option images"],
    [() => session.bash("true", { cwd: "sub" }), "takes no options"],
    [() => session.fork(0, { leaves: true }), '"leave"'],
    [
      () => engine.budgets.set({ subjectType: "user", subjectId: "a", limit: 9, soft_limit: 1 }),
      '"softLimit"',
    ],
    [() => engine.memories.write("m", "a", "text", { replace: null }), '"replaces"'],
  ];
  for (const [mistake, advice] of mistakes) await expect(mistake()).rejects.toThrow(advice);
});

test("settings that are nested too deep, or contain themselves, are refused with the limit", async () => {
  const { create, write } = await library();
  const deep = `{"outputSchema": ${'{"a":'.repeat(10_000)}1${"}".repeat(10_000)}}`;
  const loop = { outputSchema: {} };
  loop.outputSchema = loop;
  for (const settings of [JSON.parse(deep), loop])
    await expect(create({ settings })).rejects.toThrow("nested more than 128");
  write(".lawful/settings.json", deep);
  await expect(create()).rejects.toThrow(/settings.json, line 1.*nested more than 128/);
});
