import { expect, test } from "vitest";
import { library } from "../support/library.ts";
import { billing, call, MODELS, together } from "../support/strict-provider.ts";

test("a debit that lands between a session's budget read and its commit still bars its next request", async () => {
  // A call that cannot run makes one record of the reply, its debit and the next request.
  const it = await library(() =>
    together(call("nonesuch"), billing({ input_tokens: 50, output_tokens: 10 })),
  );
  const { id } = await it.engine.budgets.set({
    subjectType: "organization",
    subjectId: "default",
    currency: "tokens",
    limit: 100,
  });
  const [slow, quick] = [
    await it.create(),
    await it.engine.createSession({ cwd: it.cwd, model: MODELS.chat, settings: { maxRounds: 1 } }),
  ];

  const store = await it.engine.writableStore();
  const commit = store.commit.bind(store);
  let overtaken: Promise<unknown> | undefined;
  store.commit = async (appends) => {
    if (appends[0].sessionId === slow.id && appends[0].debits.length > 0) {
      overtaken ??= quick.run("go");
      await overtaken;
    }
    return commit(appends);
  };

  expect((await slow.run("go")).reason).toBe("budget_exhausted");
  expect(it.requests).toHaveLength(2);
  expect((await it.engine.budgets.ledger(id)).map(({ amount }) => amount)).toEqual([60, 60]);
  expect((await it.audit()).findings).toEqual([]);
});
