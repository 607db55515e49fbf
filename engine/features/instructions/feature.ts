// Finds the instruction files of the folders that a call touches, to be given with its result.
import path from "node:path";
import { messageOf } from "../../base/errors.ts";
import type { Project } from "../../base/project-files.ts";
import { containsPath, realOrGiven } from "../../base/real-path.ts";
import type { Feature } from "../../core/feature.ts";
import { type FolderInstructions, parseArguments } from "../../core/tool.ts";
import { instructionFileIn, isFile, type MayRead, readInstructions } from "./files.ts";

const MAX_FILE_BYTES = 32 * 1024;
/** What is left waits for the next call that touches its folder. */
const MAX_RESULT_BYTES = 64 * 1024;
const MAX_PATHS = 200;
const MAX_SEARCHED_LENGTH = 16 * 1024;

const FILE_TOOLS = ["read_file", "write_file", "edit_file", "grep_files"];
/** Their instructions are for those who work on a dependency. */
const OTHERS_FOLDERS = ["node_modules", "site-packages", ".git"];
const WORD = /"([^"\n]+)"|'([^'\n]+)'|[^\s"'`;|&<>(),=]+/g;

interface InstructionsDeps {
  project: Project;
  mayRead: MayRead;
  /** Whether the conversation holds this file in full. Compaction or a rewind may have removed it. */
  isInContext(name: string): boolean;
}

function wordsIn(code: string): string[] {
  const matches = [...code.slice(0, MAX_SEARCHED_LENGTH).matchAll(WORD)];
  return matches.map(([word, double, single]) => double ?? single ?? word);
}

/** The paths that a call may touch. Any word of a command may be one, here or after a `cd`. */
function pathsNamedBy(tool: string, argumentsText: string, directory: string): string[] {
  const { path: file, command, code } = parseArguments(argumentsText) ?? {};
  if (FILE_TOOLS.includes(tool)) return typeof file === "string" ? [path.resolve(directory, file)] : [];
  const script = tool === "bash" ? command : tool === "python" ? code : undefined;
  const words = typeof script === "string" ? wordsIn(script) : [];
  let folder = directory;
  return words.flatMap((word, index) => {
    if (words[index - 1] === "cd") folder = path.resolve(folder, word);
    const mayBePath = word.includes("/") || folder !== directory;
    return mayBePath ? [path.resolve(folder, word), path.resolve(directory, word)] : [];
  });
}

/** The folders above a file that the system prompt does not cover, outermost first. */
function foldersAbove(real: string, { root, folders }: Project): string[] {
  const above: string[] = [];
  if (!containsPath(root, real)) return above;
  for (let at = path.dirname(real); !folders.includes(at); at = path.dirname(at)) {
    above.unshift(at);
    if (OTHERS_FOLDERS.includes(path.basename(at))) above.length = 0;
  }
  return above;
}

function findInstructions(paths: Iterable<string>, deps: InstructionsDeps): FolderInstructions[] {
  const { project, mayRead, isInContext } = deps;
  const touched = [...paths].filter(isFile).map(realOrGiven);
  const found: FolderInstructions[] = [];
  let room = MAX_RESULT_BYTES;
  for (const folder of new Set(touched.flatMap((real) => foldersAbove(real, project)))) {
    const file = instructionFileIn(folder);
    const name = file && path.relative(project.directory, file);
    if (file === undefined || name === undefined || isInContext(name)) continue;
    if (room < MAX_FILE_BYTES) break;
    try {
      const read = readInstructions(file, project, mayRead, MAX_FILE_BYTES);
      if ("withheld" in read || read.text === "") continue;
      found.push({ path: name, text: read.text });
      room -= Buffer.byteLength(read.text);
    } catch (error) {
      found.push({ path: name, text: `[It cannot be read: ${messageOf(error)}]` });
    }
  }
  return found;
}

export function instructionsFeature(
  deps: InstructionsDeps,
): Feature & { instructionsFor(callId: string): FolderInstructions[] } {
  /** For each open call of the model's: what it and its nested calls have named. */
  const named = new Map<string, Set<string>>();
  return {
    onEvent({ type, data }) {
      if (type === "tool.completed") named.delete(data.tool_call_id);
      if (type !== "tool.started") return;
      const { id, name, arguments: text } = data.tool_call;
      if (data.parent_call_id === undefined) named.set(id, new Set());
      const paths = named.get(data.parent_call_id ?? id);
      for (const file of pathsNamedBy(name, text, deps.project.directory))
        if (paths !== undefined && paths.size < MAX_PATHS) paths.add(file);
    },
    instructionsFor: (callId) => findInstructions(named.get(callId) ?? [], deps),
  };
}
