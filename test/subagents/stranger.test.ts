import { expect, test } from "vitest";
import { withDatabase } from "../support/journal.ts";
import { library } from "../support/library.ts";
import { call, say } from "../support/strict-provider.ts";
import { ROOT_TASK, requestsOf, scriptByTask } from "./support.ts";

test("a session that a journal names as its subagent, and that is not, is never opened", async () => {
  const wake = () => {
    withDatabase(it.home, (db) => db.exec("UPDATE sessions SET parent_id = NULL"));
    return call("agents", { action: "message", id: "a", text: "more" });
  };
  const collect = call("agents", { action: "collect" });
  const it = await library(
    scriptByTask({
      [ROOT_TASK]: [call("spawn_agent", { prompt: "part", name: "a" }), collect, wake, collect, say("done")],
      part: [say("first")],
    }),
  );
  const result = await (await it.create()).run(ROOT_TASK);

  expect(result.children).toMatchObject([{ status: "failed" }]);
  expect(it.requests.at(-1)?.raw).toContain("is not a subagent of this one");
  expect(requestsOf(it.requests, "part")).toHaveLength(1);
});
