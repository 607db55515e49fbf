// The rules that an event can name. Each is the file model/FOLDER/NAME.ts, but "session" is decide.ts itself.
import * as z from "zod";
import type { Topic } from "./topic.ts";
import { ofAllTopics } from "./topics.ts";

export const RULE_DESCRIPTIONS = {
  session: ["session", "Records how a session is set up."],
  rewind: [
    "turn",
    "Takes the conversation back to an earlier event, and stops the jobs that started after it.",
  ],
  ...ofAllTopics("rules"),
} satisfies Topic["rules"];

export type Rule = keyof typeof RULE_DESCRIPTIONS;
export const Rule = z.enum(Object.keys(RULE_DESCRIPTIONS) as Rule[]);
