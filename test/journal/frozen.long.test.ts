import { describe } from "vitest";
import { describeOnPostgres } from "../support/postgres.ts";
import { testFeatures, testWireFormats } from "./released-home.ts";

describe("a released home", () => testWireFormats(["responses", "chat"]));

describeOnPostgres("a released database", (server) => {
  testWireFormats(["anthropic", "responses", "chat"], server);
  testFeatures(server);
});
