// What a command is, wherever it runs.

// The command arrives on stdin, so it is in no argument list. One that was cut short lacks its NUL and
// does not run.
export const READ_AND_RUN =
  'IFS= read -r -d "" LAWFUL_SCRIPT || exit 125; exec </dev/null; eval "$LAWFUL_SCRIPT"';

/** Nobody can type, so a program that would prompt fails at once instead of waiting. */
export const NON_INTERACTIVE_ENV = {
  EDITOR: "false",
  VISUAL: "false",
  GIT_EDITOR: "false",
  GIT_SEQUENCE_EDITOR: "false",
  PAGER: "cat",
  GIT_PAGER: "cat",
  MANPAGER: "cat",
  GIT_TERMINAL_PROMPT: "0",
  GCM_INTERACTIVE: "never",
  SSH_ASKPASS_REQUIRE: "never",
  DEBIAN_FRONTEND: "noninteractive",
  TERM: "dumb",
};

/** Shown for a leftover process that still has the shell's command line. */
export const UNNAMED_PROCESS = "a part of the command";

export interface Command {
  text: string;
  /** Shell code of the engine's that runs first. A wrapper of the user's own gets none. */
  prelude?: string | undefined;
  /** Must copy what it keeps. */
  onOutput(bytes: Buffer): void;
  /** These send TERM and KILL to all of its processes. */
  stop: AbortSignal;
  force: AbortSignal;
}

export interface CommandEnd {
  code: number | null;
  signal: NodeJS.Signals | null;
  leftovers: { pid: number; commandLine: string }[];
}

/** Collects a command's output, and then says what the sandbox blocked. */
export interface DenialWatcher {
  see(chunk: Uint8Array | string): void;
  end(): string[];
}
