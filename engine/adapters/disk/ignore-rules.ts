import ignore, { type Ignore } from "ignore";
import { toText } from "./snapshot.ts";

interface Layer {
  /** The folder of its .gitignore. */
  base: string;
  patterns: Ignore;
}

const noPatterns = (): Ignore => ignore({ ignorecase: false, allowRelativePaths: true });

/** The .gitignore files that apply in one folder. A folder's path ends in "/". */
export class IgnoreRules {
  /** The innermost first. Null inside a folder that is itself ignored. */
  readonly #layers: Layer[] | null;

  constructor(layers: Layer[] | null = []) {
    this.#layers = layers;
  }

  ignores(entry: string): boolean {
    if (this.#layers === null) return true;
    for (const { base, patterns } of this.#layers) {
      const { ignored, unignored } = patterns.test(toText(entry.slice(base.length)));
      if (ignored || unignored) return ignored;
    }
    return false;
  }

  /** The rules in a folder that lies in this one, given the text of its own .gitignore. */
  inside(folder: string, text: string | undefined): IgnoreRules {
    if (this.#layers === null || this.ignores(folder)) return new IgnoreRules(null);
    const outer = this.#layers.map(({ base, patterns }) => {
      const name = toText(folder.slice(base.length));
      if (!patterns.ignores(name)) return { base, patterns };
      // An inner .gitignore re-included the folder, so the outer one must not ignore its content.
      const exception = `!/${name.replace(/[\\*?[\]]/g, "\\$&")}`;
      return { base, patterns: noPatterns().add(patterns).add(exception) };
    });
    return new IgnoreRules(outer).with(folder, text);
  }

  /** These rules, overruled by further patterns for the folder that they apply in. */
  with(folder: string, text: string | undefined): IgnoreRules {
    if (this.#layers === null || text === undefined) return this;
    return new IgnoreRules([{ base: folder, patterns: noPatterns().add(text) }, ...this.#layers]);
  }
}
