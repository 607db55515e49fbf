// A kernel's `fs`. It runs the file tools' own code, and maps paths from the sandbox to the host and back.

import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import path from "node:path";
import * as z from "zod";
import type { NestedTool } from "../../../model/session/schema/facts.ts";
import { OutsideMounts } from "../../adapters/process/wrapped/path-map.ts";
import { decodeText } from "../../base/decode.ts";
import { messageOf } from "../../base/errors.ts";
import { Refusal, type Tool } from "../../core/tool.ts";
import type { FileSeen } from "../../views/files-seen.ts";
import type { FileContext, FileServices } from "../files/context.ts";
import { hashOf } from "../files/edit/target.ts";
import { editFile } from "../files/edit-file.ts";
import { detectFileFormat, FORMAT_HEAD_BYTES } from "../files/read/format.ts";
import { fileKindOf } from "../files/read/kinds.ts";
import { canonicalPath, MissingFileError, requireExisting, resolveFile } from "../files/resolve.ts";
import { findFiles, matchingLines } from "../files/search/search.ts";
import type { SearchResult } from "../files/search/walk.ts";
import { spelledAsOnDisk } from "../files/similar-names.ts";
import { writeFile } from "../files/write-file.ts";
import {
  handler,
  hostPathOf,
  type RequestDeps,
  RequestError,
  type RequestHandler,
  runAsNestedCall,
} from "./handler.ts";

const MAX_READ_BYTES = 16 * 1024 * 1024;
const MAX_RESULTS = 100_000;

const Path = z
  .string()
  .min(1)
  .max(4096)
  .refine((name) => !name.includes("\0"), "cannot hold a NUL character");
/** Both are paths in the sandbox. */
const Target = z.object({ cwd: Path, path: Path });
type Target = z.infer<typeof Target>;

const Write = Target.extend({ content: z.string() });
const Edit = Target.extend({ old_text: z.string(), new_text: z.string(), replace_all: z.boolean() });
const Glob = Target.extend({ pattern: z.string().min(1), limit: z.int().min(1).max(MAX_RESULTS) });
const Grep = Glob.extend({ glob: z.string().nullable(), ignore_case: z.boolean() });

async function read(file: string, context: FileContext): Promise<string> {
  const found = requireExisting(file, await resolveFile("read", file, context), context);
  const { real, stats } = found;
  if (stats.size > MAX_READ_BYTES) throw new RequestError("too_large", `${file} is over 16 MiB. Use open().`);
  const bytes = await readFile(real, { signal: context.signal });
  if (detectFileFormat(bytes.subarray(0, FORMAT_HEAD_BYTES), fileKindOf(real).type === "log").is !== "text")
    throw new Error(`${file} is a binary file, or in an encoding that is not read. Use open().`);
  context.details({ file: canonicalPath(found), content_hash: hashOf(bytes) } satisfies FileSeen);
  return decodeText(bytes);
}

export class FileRequests {
  readonly #deps: RequestDeps;
  /** Changes are applied one at a time and in order, as those of the tools do. */
  #changes: Promise<unknown> = Promise.resolve();

  readonly handlers: Record<string, RequestHandler> = {
    "fs.read": this.#handler("read_file", Target, read),
    "fs.write": this.#queued(this.#writeHandler("write_file", writeFile, Write)),
    "fs.edit": this.#queued(this.#writeHandler("edit_file", editFile, Edit)),
    "fs.grep": this.#handler("grep_files", Grep, async (file, context, given) => {
      const { pattern, glob, ignore_case: ignoreCase, limit } = given;
      const query = { path: file, pattern, glob: glob ?? undefined, ignoreCase, limit };
      return this.#toSandboxPaths(await matchingLines(query, context), context);
    }),
    "fs.glob": this.#handler("glob_files", Glob, async (file, context, { pattern, limit }) =>
      this.#toSandboxPaths(await findFiles({ path: file, glob: pattern, limit }, context), context),
    ),
  };

  constructor(deps: RequestDeps) {
    this.#deps = deps;
  }

  #handler<Schema extends z.ZodType<Target>>(
    tool: NestedTool,
    schema: Schema,
    serve: (file: string, context: FileContext, given: z.output<Schema>) => Promise<unknown>,
  ): RequestHandler {
    return handler(schema, async (given, parent) => {
      const { cwd: _cwd, limit: _limit, ...fields }: Record<string, unknown> = given;
      const input = { ...fields, path: hostPathOf(this.#deps, given) };
      let file: string | undefined;
      try {
        return await runAsNestedCall(this.#deps, { parent, name: tool, input }, async (context) => {
          file = this.#toHostPath(given);
          return { value: await serve(file, context, given) };
        });
      } catch (error) {
        throw file === undefined ? error : this.#failure(error, tool, file, given);
      }
    });
  }

  #failure(error: unknown, tool: NestedTool, file: string, given: Target): RequestError {
    const { services } = this.#deps;
    const message = this.#withSandboxPaths(messageOf(error), file, given);
    if (error instanceof RequestError) return new RequestError(error.reason, message);
    if (error instanceof Refusal) return new RequestError("refused", message);
    const isThere = services.mounts?.holds(path.resolve(file))
      ? !(error instanceof MissingFileError)
      : existsSync(spelledAsOnDisk(services.cwd, file));
    return new RequestError(tool === "write_file" || isThere ? "failed" : "missing", message);
  }

  #toHostPath({ path: name, cwd }: Target): string {
    if (name.split("/")[0] === "~")
      throw new RequestError(
        "outside",
        `${name} cannot be reached, as "~" is not expanded. Give a full path.`,
      );
    if (this.#deps.services.mounts?.holds(path.resolve(cwd, name))) return path.resolve(cwd, name);
    try {
      return this.#deps.transport.toHost(name, cwd);
    } catch (error) {
      throw error instanceof OutsideMounts ? new RequestError("outside", error.message) : error;
    }
  }

  #withSandboxPaths(message: string, file: string, given: Target): string {
    const { mounts, cwd } = this.#deps.services;
    return (mounts?.withMountPaths(message) ?? message)
      .replaceAll(file, () => (path.isAbsolute(given.path) ? given.path : path.join(given.cwd, given.path)))
      .replace(`read from ${cwd}.`, () => `read from ${given.cwd}.`);
  }

  #writeHandler(name: NestedTool, tool: Tool<FileServices>, schema: z.ZodType<Target>): RequestHandler {
    return this.#handler(name, schema, async (file, context, given) => {
      await tool.run({ ...given, path: file }, context);
      return this.#deps.transport.toSandbox(spelledAsOnDisk(context.cwd, file)) ?? given.path;
    });
  }

  /** The wait comes before the path is checked, as links may change meanwhile. */
  #queued(change: RequestHandler): RequestHandler {
    return (input, parent) => {
      const changed = this.#changes.then(() => change(input, parent));
      this.#changes = changed.catch(() => {});
      return changed;
    };
  }

  #toSandboxPaths<Item>({ items, end }: SearchResult<Item>, { paths, cwd }: FileContext): SearchResult<Item> {
    const { transport } = this.#deps;
    const mapped = items.flatMap((item) => {
      // A memory file outside the directory has the same path on both sides.
      if (path.isAbsolute(item.path)) return [item];
      // A mount may name the session's directory by its real path, or through a link.
      const there =
        transport.toSandbox(path.join(paths.directory, item.path)) ??
        transport.toSandbox(path.join(cwd, item.path));
      return there === null ? [] : [{ ...item, path: there }];
    });
    return { items: mapped, end };
  }
}
