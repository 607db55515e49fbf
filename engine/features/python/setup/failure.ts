// The error for a kernel that cannot be set up, with its cause and its fix.
import {
  type SetupCaller,
  type SetupLack,
  type SetupRemedy,
  setupFailure,
} from "../../../../model/python/kernel-setup.ts";

const REMEDIES: Record<SetupRemedy, string> = {
  get_python: "install Python 3.10 or later (on the PATH, or named by the setting kernel.python)",
  fix_requirements: "correct the requirements file or name another",
  get_uv: "install uv on the PATH",
  run_install: "run `lawful kernel install`",
};

export class KernelMissing extends Error {
  readonly lack: SetupLack;
  /** The two halves of the message, for a caller that shows them apart. */
  readonly problem: string;
  readonly fix: string;

  constructor(caller: SetupCaller, lack: SetupLack, cause: string) {
    const { fails, remedies } = setupFailure(caller, lack);
    const fix = remedies.map((remedy) => REMEDIES[remedy]).join(", then ");
    super(
      fails === "call"
        ? `The Python kernel is not installed: ${cause}. The user must ${fix}. Continue with the other tools, which work.`
        : `${cause}. To fix it, ${caller === "install" && lack === "venv" ? "remove the cause, then " : ""}${fix}.`,
    );
    this.lack = lack;
    this.problem = cause;
    this.fix = fix;
  }
}
