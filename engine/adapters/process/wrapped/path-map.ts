// Translates paths between a sandbox and the host: it looks at the host's disk, and asks the path map rule.
import type { Segments } from "../../../../model/permissions/path.ts";
import {
  folderOn,
  isShared,
  type MappingSide,
  mapped,
  type PathMapping,
} from "../../../../model/permissions/path-map.ts";
import { messageOf } from "../../../base/errors.ts";
import { joinedAsWritten, resolveRealPath, segmentsOf } from "../../../base/real-path.ts";

/** A sandbox's path that lies in no mount, or whose links on the host lead out of all. */
export class OutsideMounts extends Error {}

const pathOf = (names: Segments): string => `/${names.join("/")}`;

export class PathMap {
  readonly #mounts: PathMapping[];
  readonly #hidden: Segments[];

  /** The host's folders are resolved once, so that putting a link in the place of one widens nothing. */
  constructor(mounts: readonly { sandbox: string; host: string }[], hidden: readonly string[] = []) {
    this.#mounts = mounts.map(({ sandbox, host }) => ({
      sandbox: segmentsOf(sandbox),
      host: segmentsOf(resolveRealPath(host)),
    }));
    this.#hidden = hidden.map(segmentsOf);
  }

  #translate(from: MappingSide, path: Segments): Segments | null {
    const candidates = this.#mounts.map((mount, at) =>
      mapped(this.#mounts, from, path, { at, rest: path.slice(folderOn(from, mount).length) }),
    );
    return candidates.find((image) => image !== null) ?? null;
  }

  #outsideError(name: string, problem: string): OutsideMounts {
    const shared = this.#mounts.map(({ sandbox }) => pathOf(sandbox)).join(", ");
    return new OutsideMounts(
      `${name} ${problem} the folders that the sandbox shares with the host. Use a path in one of them: ${shared}.`,
    );
  }

  #followLinks(name: string, onHost: Segments): Segments {
    let real: Segments;
    try {
      real = segmentsOf(resolveRealPath(pathOf(onHost)));
    } catch (error) {
      throw new Error(`${name} cannot be reached: ${messageOf(error)}`);
    }
    if (!isShared(this.#mounts, this.#hidden, real)) throw this.#outsideError(name, "leads out of");
    return real;
  }

  /** After a link, ".." is the folder above the link's target. */
  #parentOf(name: string, folder: Segments): Segments {
    const onHost = this.#translate("sandbox", folder);
    if (onHost === null) return folder.slice(0, -1);
    const real = this.#followLinks(name, onHost);
    const target = pathOf(real) === pathOf(onHost) ? folder : this.#translate("host", real);
    if (target === null) throw this.#outsideError(name, "leads out of");
    return target.slice(0, -1);
  }

  /** The real path on the host. */
  readonly toHost = (name: string, cwd: string): string => {
    if (name.split("/")[0] === "~") throw this.#outsideError(name, "is in the sandbox's home, and not in");
    let path: Segments = [];
    for (const part of segmentsOf(joinedAsWritten(cwd, name))) {
      if (part === "..") path = this.#parentOf(name, path);
      else if (part !== ".") path.push(part);
    }
    const onHost = this.#translate("sandbox", path);
    if (onHost === null) throw this.#outsideError(name, "is outside");
    return pathOf(this.#followLinks(name, onHost));
  };

  readonly toSandbox = (hostPath: string): string | null => {
    let real: Segments;
    try {
      real = segmentsOf(resolveRealPath(hostPath));
    } catch {
      // A loop of links, or a file where a folder should be.
      return null;
    }
    const path = isShared(this.#mounts, this.#hidden, real) ? this.#translate("host", real) : null;
    if (path === null) return null;
    // In the sandbox, a deeper mount may lie over that place.
    const back = this.#translate("sandbox", path);
    return back !== null && pathOf(back) === pathOf(real) ? pathOf(path) : null;
  };
}
