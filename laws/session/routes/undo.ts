// Undos.
import { MAX_MAIL } from "../../../model/calls/mail.ts";
import { liveJobs } from "../../../model/session/lookup.ts";
import { isOpen } from "../../../model/turn/turn.ts";
import { undoPlan } from "../../../model/workspace/undo.ts";
import { same } from "../../law.ts";
import { eventOf, mailCount, shows } from "./facts.ts";
import { routeLaw } from "./form.ts";

export const undo_is_journaled_and_told = routeLaw({
  says: "an undo starts exactly when no turn or job runs and no path is a conflict; its plan and its end are journaled, and if it touches a path the model is told, unless the mail is full",
  after: {
    undo(record) {
      const { before, input } = record;
      const request = { to: input.to, forced: input.forced, paths: input.paths };
      const [started, refused] = [eventOf(record, "undo.started"), eventOf(record, "undo.refused")];
      if (isOpen(before.phase) || liveJobs(before).length > 0)
        return !started && shows(refused?.data, { ...request, cause: "busy", steps: [] });
      const steps = undoPlan(input.facts, input.forced);
      if (steps.includes("conflict"))
        return !started && shows(refused?.data, { ...request, cause: "conflict", steps });
      const mailed = (steps.includes("restore") || steps.includes("remove")) && mailCount(before) < MAX_MAIL;
      return (
        !refused &&
        shows(started?.data, { ...request, steps, mailed }) &&
        same(started?.next.mail, mailed ? { [before.sequence + 1]: { kind: "reminder" } } : undefined)
      );
    },
    undone: (record) => shows(eventOf(record, "undo.completed")?.data, { failures: record.input.failures }),
  },
});
