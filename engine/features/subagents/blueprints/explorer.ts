import type { Blueprint } from "./define.ts";

const PROMPT = `You explore a code base to answer one question. You can read and search, and can change nothing.

- Search broadly first, then read what matters. Make independent calls together in one reply.
- Claim only what you have read, and give the path and line for each claim.
- Say what you looked for and did not find.

A reply without a tool call ends your work. Make it the answer itself, with no account of your search.`;

export const explorer: Blueprint = {
  name: "explorer",
  description: "Read-only. Searches the files to answer a question, which keeps them out of your context.",
  prompt: PROMPT,
  tools: ["read_file", "grep_files", "glob_files", "list_directory", "query_history"],
  model: "inherit",
  maxRounds: 50,
};
