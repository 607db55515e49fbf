import * as z from "zod";
import { Wait } from "../../model/calls/wait.ts";
import { MAX_COUNT, Millis } from "../../model/common/count.ts";
import { cellTurn } from "../../model/python/cell.ts";
import { law } from "../law.ts";

export const cell_runs_only_in_a_free_kernel = law({
  says: "a cell runs exactly when no other holds the kernel",
  restates: true,
  forAll: { isTaken: z.boolean(), wait: Wait, now: Millis },
  holds: ({ isTaken, wait, now }) => (cellTurn(isTaken, wait, now) === "run") === !isTaken,
});

export const second_cell_waits_its_budget = law({
  says: "a cell that finds the kernel taken waits for its whole budget, and then answers busy",
  restates: true,
  forAll: { wait: Wait, now: Millis },
  holds: ({ wait, now }) => {
    const isOver = now - wait.since >= wait.budgetMs || now === MAX_COUNT;
    return cellTurn(true, wait, now) === (isOver ? "busy" : "wait");
  },
});
