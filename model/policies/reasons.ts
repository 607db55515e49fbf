// Why the engine cannot tell whether a call matches, or why a command does not count for `passed`.
// The journal holds the code, and the model is told the words.

export const REASONS = {
  syntax: "the command could not be parsed. Correct its syntax.",
  too_large: "the command is too long or too deeply nested to read. Split it into several calls.",
  program: "the name of a program is only known when the command runs. Write the name out.",
  script:
    "it gives a shell or eval a text that is only known when the command runs. Run those commands directly.",
  argument:
    "an argument is only known when the command runs. Find its value first, and write it out in a second call.",
  option: "an option before the subcommand may take a value. Write it as --option=value, or put it last.",
  path: "a path is only known when the command runs. Find it first, and write it out in a second call.",
  directory: "the directory is only known when the command runs. Give cd a path that is written out.",
  large_folder: "it names a folder with too many files to look through. Name a smaller one.",
  repository: "git could not say what would be pushed. Name the remote and the branch.",
  earlier_command:
    "an earlier part of the command may change what is pushed. Run git push as a call of its own.",
  arguments: "its arguments are not a JSON object of the expected form.",
  test: "the policy's own test failed on these arguments.",

  other_arguments: "its arguments were not exactly those of the policy. Run it with nothing added.",
  pipeline: "it ran in a pipeline, which hides its exit code. Run it on its own.",
  background: "it ran in the background. Run it on its own, without &.",
  compound: "it ran inside or beside another command. Run it on its own.",
  environment: "it ran with variables set for it. Run it without them.",
  redirection: "its input, or its output into the directory, was redirected. Run it on its own.",
  other_directory: "it ran in another directory. Run it in the session's own.",
} as const;

export type Reason = keyof typeof REASONS;
