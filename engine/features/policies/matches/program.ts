// A program as the `test` of `command` sees it.
import path from "node:path";
import type { Program } from "../../../../model/policies/atoms.ts";
import { containsPath, joinedAsWritten } from "../../../base/real-path.ts";
import { hasOption, valuesOf } from "../../../base/shell/arguments.ts";
import { DIGITS, isUnknown, MANY } from "../../../base/shell/placeholders.ts";
import type { Invocation } from "../../../base/shell/script.ts";
import { CannotTell } from "./answer.ts";
import type { Disk } from "./disk.ts";
import { hostsOf } from "./hosts.ts";
import { pushedBranches, pushesWorkingFiles } from "./push.ts";

export function shownPath(real: string, directory: string): string {
  return containsPath(directory, real) ? path.relative(directory, real) || "." : real;
}

function known(word: string): string {
  if (isUnknown(word)) throw new CannotTell("argument");
  return word.replaceAll(DIGITS, "0").replace(/[\ufdd3\ufdd4]/g, "**/");
}

export function programOf(
  invocation: Invocation,
  directory: string,
  earlier: () => readonly Invocation[],
  disk: Disk,
): Program {
  const read = invocation.arguments;
  const knownDirectory = (): string => {
    if (isUnknown(directory)) throw new CannotTell("directory");
    return directory;
  };
  const absolute = (word: string): string =>
    word.startsWith("/") ? known(word) : joinedAsWritten(knownDirectory(), known(word));
  const push = () => ({ invocation, earlier: earlier(), disk, directory: knownDirectory() });
  return {
    name: read.name,
    get operands() {
      return read.operands.map(known);
    },
    operand(index) {
      if (read.operands.slice(0, index).some((word) => word.includes(MANY))) throw new CannotTell("argument");
      const word = read.operands[index];
      return word && known(word);
    },
    resolve: (file) => shownPath(disk.realPath(absolute(file)), disk.directory),
    sessionDirectory: disk.directory,
    has(...options) {
      if (
        hasOption(read, ...options) ||
        (options.includes("--") && (read.dashesAt ?? Infinity) < read.operands.length)
      )
        return true;
      if (read.hasUnknownOptions) throw new CannotTell("argument");
      return false;
    },
    values: (...options) => valuesOf(read, ...options).map(known),
    variable: (name) =>
      Object.hasOwn(invocation.environment, name) ? known(invocation.environment[name] ?? "") : undefined,
    exists: (file) => disk.exists(absolute(file)),
    get hosts() {
      return hostsOf(invocation);
    },
    get pushedBranches() {
      return pushedBranches(push());
    },
    get pushesWorkingFiles() {
      return pushesWorkingFiles(push());
    },
  };
}
