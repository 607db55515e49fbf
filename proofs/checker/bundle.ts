// Builds the script that each thread runs: the checker, the model and the laws, from their source.
import path from "node:path";
import { build, type Plugin } from "esbuild";
import { readSource, SHIPPED_PACKAGES, SHIPPED_SOURCES } from "../prover/source/program.ts";

/** The name of the array in which marked source notes the branches that it runs. */
export const REACHED = "__reached";

/** A text in `replaced` stands in for the file of that path. */
export async function threadScript(
  root: string,
  files: string[],
  replaced: ReadonlyMap<string, string>,
  branches: number,
): Promise<string> {
  const sources: Plugin = {
    name: "sources",
    setup(bundle) {
      bundle.onResolve({ filter: SHIPPED_PACKAGES }, ({ path: name }) => ({ path: name, external: true }));
      for (const [name, file] of Object.entries(SHIPPED_SOURCES))
        bundle.onResolve({ filter: new RegExp(`^${name}$`) }, () => ({ path: path.join(root, file) }));
      bundle.onLoad({ filter: /\.m?[jt]s$/ }, ({ path: file }) => ({
        contents: replaced.get(file) ?? readSource(file),
        loader: file.endsWith("js") ? "js" : "ts",
      }));
    },
  };
  const contents = [
    `import { serve } from ${JSON.stringify(path.join(root, "proofs/checker/thread.ts"))};`,
    ...files.map((file, index) => `import * as file${index} from ${JSON.stringify(file)};`),
    `serve([${files.map((_, index) => `file${index}`)}], ${REACHED});`,
  ].join("\n");
  const { outputFiles } = await build({
    stdin: { contents, resolveDir: root },
    bundle: true,
    write: false,
    format: "cjs",
    platform: "node",
    tsconfigRaw: "{}",
    banner: { js: `(function (require, ${REACHED}) { "use strict";` },
    footer: {
      js: `})(require("node:module").createRequire(${JSON.stringify(path.join(root, "package.json"))}), new Uint8Array(${branches}));`,
    },
    logLevel: "silent",
    plugins: [sources],
  });
  return outputFiles[0]?.text ?? "";
}
