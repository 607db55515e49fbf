// Whether a call is exactly one command in the session's directory, so that the call's success is that command's own.
import type { Command, Word, WordPart } from "unbash";
import type { Reason } from "../../../../model/policies/reasons.ts";
import { containsPath, joinedAsWritten } from "../../../base/real-path.ts";
import { isLiteral } from "../../../base/shell/placeholders.ts";
import type { Script } from "../../../base/shell/script.ts";
import { isSameCommand } from "./commands.ts";
import type { Disk } from "./disk.ts";

function isWrittenOut(part: Word | WordPart): boolean {
  if (part.type === "Word" || part.type === "DoubleQuoted") return (part.parts ?? []).every(isWrittenOut);
  return part.type === "Literal" || part.type === "SingleQuoted" || part.type === "Glob";
}

function wordsOf({ name, args }: Command): string[] | null {
  const words = [name, ...args].map((word) =>
    word?.type === "Word" && isWrittenOut(word) ? word.value : null,
  );
  return words.every((word) => word !== null) ? words : null;
}

function isPlainCd(node: { type: string }): boolean {
  const command = node.type === "Command" ? (node as Command) : null;
  return (
    command?.name?.value === "cd" &&
    command.prefix.length + command.redirects.length === 0 &&
    wordsOf(command)?.length === 2
  );
}

/** Null if it is exact. `cd` into the session's own directory may come first, and output may go outside it. */
export function whyInexact(patterns: readonly string[][], script: Script, disk: Disk): Reason | null {
  const [statement, ...others] = script.syntax?.commands ?? [];
  if (statement === undefined || script.unread !== null) return "compound";
  const { command: list, background } = statement;
  const parts = list.type === "AndOr" ? list.commands : [list];
  const last = parts.at(-1);
  if (background) return "background";
  if (last?.type === "Pipeline" && last.commands.length > 1) return "pipeline";
  const isAlone =
    parts.slice(0, -1).every(isPlainCd) && !(list.type === "AndOr" && list.operators.includes("||"));
  if (others.length > 0 || last?.type !== "Command" || !isAlone) return "compound";
  if (last.prefix.some(({ type }) => type === "Assignment")) return "environment";

  const words = wordsOf(last);
  if (words === null || !patterns.some((pattern) => isSameCommand(pattern, words)))
    return patterns.some(([name]) => name === last.name?.value) ? "other_arguments" : "compound";
  const directories = script.invocations[parts.length - 1]?.directories ?? [];
  if (
    directories.length !== 1 ||
    !isLiteral(directories[0] ?? "") ||
    disk.realPath(directories[0] ?? "") !== disk.directory
  )
    return "other_directory";
  const leavesFilesAlone = script.redirections.every(
    ({ path: file }) =>
      isLiteral(file) && !containsPath(disk.directory, disk.realPath(joinedAsWritten(disk.directory, file))),
  );
  const takesInput = last.redirects.some(
    (it) => it.type !== "Redirect" || (it.operator.startsWith("<") && it.target?.value !== "/dev/null"),
  );
  const isPlain = last.redirects.every(
    (it) => it.type === "Redirect" && it.target !== undefined && isWrittenOut(it.target),
  );
  return leavesFilesAlone && isPlain && !takesInput ? null : "redirection";
}
