// The definitions of `approvals`, `approve` and `deny`.
import type { Command } from "commander";
import type { AnswerFlags } from "./approvals.ts";
import type { JsonFlag } from "./sessions.ts";

export function addApprovalCommands(
  command: (name: string, description: string) => Command,
  finish: (exitCode: number) => void,
): void {
  const load = () => import("./approvals.ts");

  command("approvals", "list the calls that wait for approval, oldest first")
    .argument("[session]", "only those of this session and its subagents")
    .action(async (session: string | undefined, flags: JsonFlag) =>
      finish(await (await load()).listApprovals(session, flags)),
    );

  const answers = [
    ["approve", "let a waiting call run, once", "a note for the journal"],
    ["deny", "refuse a waiting call", "why; the model is told"],
  ] as const;
  for (const [name, description, reason] of answers) {
    command(name, description)
      .argument("<id>", 'as "lawful approvals" lists it, or a unique start of it')
      .option("--reason <text>", reason)
      .action(async (id: string, flags: AnswerFlags) =>
        finish(await (await load()).answerApproval(name, id, flags)),
      );
  }
}
