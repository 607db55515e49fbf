// Finds where a path really leads, and asks the path rule about that place.
import { existsSync } from "node:fs";
import path from "node:path";
import {
  type FileAccess,
  locate,
  type PathRefusal,
  pathVerdict,
  type Segments,
  type Whereabouts,
} from "../../model/path.ts";
import { messageOf } from "../errors.ts";
import { joinedAsWritten, realPlace, segmentsOf } from "../real-place.ts";
import { Refusal } from "./tool.ts";

interface Grounds {
  cwd: string;
  writable: readonly string[];
  home: string;
  /** The session's own artifact folder. */
  artifacts: string;
  /** The folder of its children's copies, with their conflicts. */
  workspaces: string;
  /** Whether the conversation names this file as an artifact, as a fork's does those of its source. */
  isInherited(file: string): boolean;
}

export class Paths {
  /** The real path of the session's directory. */
  readonly directory: string;
  /** The real path of the engine's home. */
  readonly home: string;
  readonly #grounds: Grounds;
  readonly #writable: Segments[];
  readonly #lent: Segments[];

  /** The folders are resolved once, so that putting a link in the place of one widens nothing. */
  constructor(grounds: Grounds) {
    this.#grounds = grounds;
    this.directory = realPlace(grounds.cwd);
    this.home = realPlace(grounds.home);
    this.#writable = grounds.writable.map((folder) => segmentsOf(realPlace(folder)));
    this.#lent = [grounds.artifacts, grounds.workspaces].map((folder) => segmentsOf(realPlace(folder)));
  }

  #locate(real: string): Whereabouts {
    const inHome = real.startsWith(`${this.home}/`) ? real.slice(this.home.length + 1) : "";
    // An imported journal may name any file as an artifact.
    const isInherited =
      /^sessions\/[^/]+\/artifacts\/[^/]+$/.test(inHome) &&
      this.#grounds.isInherited(path.join(this.#grounds.home, inHome));
    const territory = {
      directory: segmentsOf(this.directory),
      writable: this.#writable,
      home: segmentsOf(this.home),
      lent: isInherited ? [segmentsOf(real)] : this.#lent,
    };
    return locate(territory, segmentsOf(real));
  }

  #inWords(refusal: PathRefusal, name: string, real: string): string {
    const subject = real === path.resolve(this.directory, name) ? name : `${name}, which leads to ${real},`;
    if (refusal === "engine_home")
      return `${subject} is in the engine's own home, which is closed to the file tools.`;
    const folders = [this.#grounds.cwd, ...this.#grounds.writable].join(", ");
    return `${subject} is outside the folders that you may write in: ${folders}. Nothing was written.`;
  }

  /** For a real path, such as one met in a walk that follows no links. */
  allows(access: FileAccess, real: string): boolean {
    return pathVerdict(access, this.#locate(real)) === "allowed";
  }

  /** The real path for `name`, which need not exist. It throws a Refusal if the rule forbids the access. */
  reach(access: FileAccess, name: string): string {
    // A write would make a folder named "~", and the command that clears it away could take the real one.
    if (name.split("/")[0] === "~" && !existsSync(`${this.directory}/~`))
      throw new Error(`${name} cannot be reached, as "~" is not expanded here. Give an absolute path.`);
    let real: string;
    try {
      real = realPlace(joinedAsWritten(this.#grounds.cwd, name));
    } catch (error) {
      throw new Error(`${name} cannot be reached: ${messageOf(error)}`);
    }
    const place = this.#locate(real);
    const verdict = pathVerdict(access, place);
    if (verdict === "allowed") return real;
    throw new Refusal(this.#inWords(verdict, name, real), { rule: "path", access, place });
  }
}
