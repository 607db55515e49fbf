// Prepares a new session's directory, and undoes that if the session cannot be created.
import { existsSync } from "node:fs";
import fs from "node:fs/promises";
import path from "node:path";
import { privateMode } from "../../../../model/hosting/access.ts";
import { directoryProblem } from "../../../base/directory.ts";
import { badInput, codeOf } from "../../../base/errors.ts";
import { makePrivateFolder, privateDirectory } from "../../../base/home.ts";
import { containsPath, resolveRealPath } from "../../../base/real-path.ts";
import { clip } from "../../../base/text.ts";
import { pathSegments } from "../files/bounds.ts";
import { decodeFileContent } from "../files/content.ts";
import { WorkspaceFiles } from "../files/workspace.ts";
import { Problem } from "../problem.ts";
import type { InitialFile } from "./fields.ts";
import { lastOfEach } from "./options.ts";

interface DirectoryOptions {
  home: string;
  sessionId: string;
  cwd: string | null | undefined;
  files: readonly InitialFile[];
}

export function checkFiles(files: readonly InitialFile[]): void {
  for (const file of files) {
    if (pathSegments(file.path).length === 0)
      throw badInput("an initial file's path names no file; give it a name");
    decodeFileContent(file);
  }
}

function checkedCwd(cwd: string, home: string): string {
  if (!path.isAbsolute(cwd))
    throw badInput(`cwd must be an absolute path, not "${clip(cwd, 200)}"; leave it out for a new directory`);
  const problem = directoryProblem(cwd);
  if (problem !== null) throw badInput(`${problem}; name a directory that exists`);
  const real = resolveRealPath(cwd);
  if (containsPath(resolveRealPath(home), real))
    throw badInput(`${cwd} is in the engine's home; name a directory outside it, or none`);
  // Tidying "link/.." away would name another directory than the one that was checked.
  return cwd.split("/").includes("..") ? real : path.resolve(cwd);
}

async function makePrivateDirectory(home: string, sessionId: string): Promise<string> {
  const directory = privateDirectory(home, sessionId);
  makePrivateFolder(path.dirname(directory));
  await fs.mkdir(directory, { mode: privateMode("directory") }).catch((error: unknown) => {
    if (codeOf(error) !== "EEXIST") throw error;
    throw new Problem(409, "exists", `the directory of ${sessionId} is in use; give another id`);
  });
  return directory;
}

/** The places on the way to a file that do not exist yet, outermost first. */
function missingFor(directory: string, names: readonly string[]): string[] {
  const places = names.map((_, index) => path.join(directory, ...names.slice(0, index + 1)));
  return places.filter((place) => !existsSync(place));
}

/** The files come first, since AGENTS.md and a project's settings are read as a session is created. */
export async function inDirectory(
  options: DirectoryOptions,
  create: (cwd: string) => Promise<void>,
): Promise<void> {
  const { home, sessionId, cwd, files } = options;
  checkFiles(files);
  const isOwn = cwd === null || cwd === undefined;
  const directory = isOwn ? await makePrivateDirectory(home, sessionId) : checkedCwd(cwd, home);
  const made: string[] = [];
  try {
    for (const file of lastOfEach(files, (each) => pathSegments(each.path).join("/"))) {
      const missing = missingFor(directory, pathSegments(file.path));
      await new WorkspaceFiles(directory, home).create(
        file.path,
        decodeFileContent(file),
        file.is_readonly ?? false,
      );
      made.push(...missing);
    }
    await create(directory);
  } catch (error) {
    if (isOwn) await fs.rm(directory, { recursive: true, force: true });
    // One by one, so that a folder stays if somebody else has put anything in it.
    else
      for (const place of made.reverse()) await fs.unlink(place).catch(() => fs.rmdir(place).catch(() => {}));
    throw error;
  }
}
