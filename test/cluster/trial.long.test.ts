import { expect, test } from "vitest";
import { describeOnPostgres } from "../support/postgres.ts";
import { trial } from "./trial.ts";

describeOnPostgres("the trial", (postgres) => {
  test("200 sessions outlast kill -9, a frozen worker, a crash of the database and the loss of a server", async () => {
    const { sessions, commands, reconnected, survivors } = await trial(postgres);
    expect([sessions, survivors]).toEqual([200, ["second-server", "frozen", "lucky", "replacement"]]);
    expect(commands).toBeGreaterThan(sessions);
    expect(reconnected).toBeGreaterThan(0);
  }, 600_000);
});
