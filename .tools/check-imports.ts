// Checks that imports follow the layers in docs/internals/architecture.md, and that no files import each other in a cycle.
import { cyclesIn } from "./imports/cycles.ts";
import { layerViolation } from "./imports/layers.ts";
import { importsOf, sourceFiles } from "./imports/read.ts";

const root = process.argv[2] ?? ".";
const files = sourceFiles(root);
const imports = files.flatMap((file) => importsOf(root, file));

const violations = imports.flatMap((found) => {
  const rule = layerViolation(found);
  return rule === null ? [] : [`${found.from} imports ${found.target}: ${rule}`];
});
const cycles = cyclesIn(imports).map((cycle) => `import cycle: ${cycle.join(" -> ")}`);

const summary = `${files.length} files checked, ${violations.length} imports point the wrong way, ${cycles.length} cycles`;
console.log([...violations, ...cycles, summary].join("\n"));
process.exitCode = violations.length + cycles.length === 0 ? 0 : 1;
