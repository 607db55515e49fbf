import { expect, test } from "vitest";
import { clientOpeningOf } from "../../laws/session/client-world.ts";
import { brokenBy, doubling, dropping } from "./forgery.ts";

test("a journal that asks a client twice for a call, or never, breaks the law", () => {
  const { history } = clientOpeningOf("crashed");
  expect(brokenBy(history)).toEqual([]);
  for (const forgery of [doubling, dropping])
    expect(brokenBy(history.map(forgery("tool.call_requested")))).toEqual(["client_is_asked_exactly_once"]);
});
