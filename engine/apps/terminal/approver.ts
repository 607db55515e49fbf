// It is outside cli/, where an import() is taken for another command and left out of the script of `run`.
import { isatty } from "node:tty";
import type { OnApproval } from "../../features/approvals/types.ts";

/** Asks one question at a time, if a person is there to answer. */
export function terminalApprover({ json }: { json?: boolean }): OnApproval | undefined {
  if (json || !isatty(0) || !isatty(2)) return undefined;
  let asking: ReturnType<OnApproval>;
  return (approval, { signal }) => {
    asking = Promise.resolve(asking).then(async () =>
      (await import("./approval-prompt.ts")).askAtTerminal(approval, signal),
    );
    return asking;
  };
}
