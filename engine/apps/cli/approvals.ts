// `approvals`, `approve` and `deny`.
import { badInput } from "../../base/errors.ts";
import { userName } from "../../features/approvals/inbox.ts";
import { describeQuestion } from "../../views/approval-text.ts";
import { confinementOf } from "../server/http/peer.ts";
import { drained, print, printJson, printStderr } from "./output.ts";
import { type JsonFlag, withEngine } from "./sessions.ts";

export interface AnswerFlags extends JsonFlag {
  reason?: string;
}

export function listApprovals(session: string | undefined, { json }: JsonFlag): Promise<number> {
  return withEngine(async (engine) => {
    const approvals = await engine.approvals.list(session);
    if (approvals.length === 0 && !json) printStderr("No call is waiting for approval.");
    for (const approval of approvals) {
      const { session_id, root_session_id: root, requested_at, expires_at } = approval;
      const asker = session_id === root ? root : `a subagent of ${root}`;
      if (json) printJson(approval);
      else
        print(
          `${describeQuestion(approval)}\n  asked by ${asker} at ${requested_at}; expires at ${expires_at}\n`,
        );
      await drained();
    }
    return 0;
  });
}

export function answerApproval(
  answer: "approve" | "deny",
  id: string,
  { json, reason }: AnswerFlags,
): Promise<number> {
  // The sandbox hides the journal. This only gives a clearer error than a missing file.
  if (confinementOf("self") === "sandboxed")
    throw badInput(
      `a session's commands may not answer a question; run "lawful ${answer}" outside the sandbox`,
    );
  return withEngine(async (engine) => {
    const answered = await engine.approvals[answer](id, { by: `${userName()} (command line)`, reason });
    const { root_session_id: root, approved, continues } = answered;
    const next = continues ? `${root} continues.` : `Continue with: lawful resume ${root}`;
    if (json) printJson(answered);
    else print(`${describeQuestion(answered)}\n${approved ? "Approved" : "Denied"}. ${next}`);
    return 0;
  });
}
