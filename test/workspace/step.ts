// A program that does one thing to a copy: step.ts ACTION PLACE [USER]
import { makeCopy } from "../../engine/features/subagents/copies/copy.ts";
import { mergeBack } from "../../engine/features/subagents/copies/merge-back.ts";
import { discardCopy } from "../../engine/features/subagents/copies/remove.ts";

const [action, place = "", user] = process.argv.slice(2);
if (user !== undefined) process.setuid?.(Number(user));
const act = { makeCopy, handBack: mergeBack, retireCopy: discardCopy }[
  action as "makeCopy" | "handBack" | "retireCopy"
];
const outcome = await act(JSON.parse(place), new AbortController().signal).catch(({ message }) => message);
console.log(JSON.stringify(outcome ?? null));
