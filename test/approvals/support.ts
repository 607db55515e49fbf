import { command, policy } from "../../laws/index.ts";
import { call } from "../support/strict-provider.ts";

export const deploys = policy({ says: "a person approves a deploy", ask: command("touch deployed") });

export const POLICY_FILE = `import { command, policy } from "lawful/laws";
export const deploys = policy({ says: "a person approves a deploy", ask: command("touch deployed") });`;

/** Each run adds a line to the file `runs`. */
export const DEPLOY = call("bash", { command: "echo x >> runs; touch deployed" });
