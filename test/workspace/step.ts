// A program that does one thing to a copy: step.ts ACTION PLACE [USER]
import { makeCopy } from "../../engine/features/subagents/copies/copy.ts";
import { handBack } from "../../engine/features/subagents/copies/hand-back.ts";
import { retireCopy } from "../../engine/features/subagents/copies/retire.ts";

const [action, place = "", user] = process.argv.slice(2);
if (user !== undefined) process.setuid?.(Number(user));
const act = { makeCopy, handBack, retireCopy }[action as "makeCopy" | "handBack" | "retireCopy"];
const outcome = await act(JSON.parse(place), new AbortController().signal).catch(({ message }) => message);
console.log(JSON.stringify(outcome ?? null));
