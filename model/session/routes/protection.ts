// Records what was put back of the protected files, and tells the model.
import { hasRoomForMail } from "../../calls/mail.ts";
import { protectionStep } from "../../permissions/protection.ts";
import type { Decision } from "../decision.ts";
import type { InputOf } from "../schema/inputs.ts";

export function takeProtectedChanges(decision: Decision, input: InputOf<"protected">): void {
  const changes = input.changes.map(({ facts, ...change }) => ({
    ...change,
    area: facts.area,
    step: protectionStep(facts),
  }));
  const mailed = hasRoomForMail(Object.keys(decision.state.mail).length);
  decision.emit({
    type: "protected.restored",
    rule: "protection",
    data: { changes, unlisted: input.unlisted, mailed },
    next: mailed ? { mail: { [decision.nextSequence]: { kind: "reminder" } } } : {},
  });
}
