// Reads the commands of a transcript. docs/internals/bridge.md lists them.

import * as z from "zod";
import type { ReplyBlock } from "../../engine/core/provider.ts";
import { Count } from "../../model/common/count.ts";
import { ProtectedPath } from "../../model/permissions/protection.ts";
import { FrameFacts, LineFacts } from "../../model/python/frames.ts";
import { RefusalFacts } from "../../model/session/schema/facts.ts";
import { WorkspaceMode } from "../../model/session/schema/subagents.ts";
import { PathFacts, type TreeEntry } from "../../model/subagents/merge.ts";
import { OptionalPart } from "../../model/turn/omission.ts";
import { Finish } from "../../model/turn/reply.ts";
import { FailureKind } from "../../model/turn/retry.ts";
import { blame, call, fail, reply, say } from "../rig/actions.ts";
import { suiteFrom, treeFrom } from "../rig/tasks.ts";
import type { Names } from "./names.ts";
import type { Command } from "./side.ts";

const count = (word: string | undefined): number => Count.parse(Number(word));

/** "edit", "edit:malformed", "edit:cut", "deploy:COMMAND", "jobs:list" or "jobs:wait:w1". */
function callFrom(word: string, names: Names): ReplyBlock {
  const [name = "", action, job] = word.split(":");
  if (action === "malformed") return { type: "tool_call", name, arguments: "[]" };
  if (action === "cut") return { type: "tool_call", name, arguments: "{" };
  if (name !== "jobs") return call(name, { command: action });
  return call(name, { action, id: job && names.idOf(job) });
}

/** "-" is absent, "1" a file of that version, "1x" an executable one, "@1" a link, and "!" blocked. */
function entryFrom(word: string): TreeEntry {
  if (word === "-") return { kind: "absent" };
  if (word === "!") return { kind: "blocked" };
  if (word.startsWith("@")) return { kind: "symlink", version: count(word.slice(1)) };
  return { kind: "file", version: count(word.replace(/x$/, "")), executable: word.endsWith("x") };
}

/** BASE:PARENT:CHILD, and ":apart" after it if the two sides edited different lines. */
function pathFactsFrom(word: string): PathFacts {
  const [base, parent, child] = word.split(":", 3).map(entryFrom);
  return PathFacts.parse({ base, parent, child, ...(word.endsWith(":apart") && { editsApart: true }) });
}

export function commandFrom(line: string, names: Names): Command {
  const [verb, ...words] = line.split(" ");
  const [first = "", second] = words;
  const text = words.join(" ");
  switch (verb) {
    case "prompt":
    case "send":
      return { kind: verb, text };
    case "resume":
    case "cancel":
    case "command":
    case "leftover":
    case "processes_end":
    case "crash":
      return { kind: verb };
    case "pass":
      return { kind: verb, ms: count(first) };
    case "stop":
    case "approve":
    case "deny":
      return { kind: verb, work: names.idOf(first) };
    case "rewind":
      return { kind: verb, to: count(first) };
    case "undo":
    case "undone":
      return { kind: verb, words };
    case "say":
      return say(text);
    case "cut":
      return say(text, "length");
    case "refuse":
      return say(text, "refusal");
    case "blank":
      return reply([]);
    case "call":
      return reply(words.map((word) => callFrom(word, names)));
    case "finish":
      return reply(
        words.slice(1).map((word) => callFrom(word, names)),
        Finish.parse(first),
      );
    case "blame":
      return blame(OptionalPart.parse(first));
    case "fail":
      return fail(FailureKind.parse(first), second === undefined ? null : count(second));
    case "write":
      return {
        kind: verb,
        work: names.idOf(first),
        text: z.string().parse(JSON.parse(words.slice(1).join(" "))),
      };
    case "fill":
      return { kind: "write", work: names.idOf(first), text: "x".repeat(count(second)) };
    case "frame": {
      const facts = z.union([FrameFacts, LineFacts]).parse(JSON.parse(words.slice(1).join(" ")));
      return { kind: verb, work: names.idOf(first), facts };
    }
    case "effect":
      return { kind: verb, what: z.enum(["program", "checkpoint", "write", "handled"]).parse(first) };
    case "tamper":
      return { kind: verb, facts: ProtectedPath.parse(JSON.parse(text)) };
    case "nest":
      return { kind: verb, work: names.idOf(first), command: words.slice(1).join(" ") };
    case "create":
      return { kind: verb, name: first };
    case "tree":
      return { kind: verb, seen: treeFrom(words) };
    case "tests":
      return { kind: verb, seen: suiteFrom(count(first), words.slice(1)) };
    case "spawn":
      return { kind: verb, workspace: WorkspaceMode.parse(first || "shared") };
    case "reassign":
    case "dismiss":
      return { kind: verb, child: names.idOf(first) };
    case "changes":
      return { kind: verb, work: names.idOf(first), facts: words.slice(1).map(pathFactsFrom) };
    case "exit":
      return { kind: verb, work: names.idOf(first), code: count(second) };
    case "throw": {
      const barrier =
        second === undefined ? undefined : RefusalFacts.parse(JSON.parse(words.slice(1).join(" ")));
      return { kind: verb, work: names.idOf(first), barrier };
    }
    default:
      throw new Error(`"${verb}" is not a command`);
  }
}
