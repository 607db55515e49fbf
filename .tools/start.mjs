// `npm start` runs the demo, and `npm start -- ARGS` is the command itself.
import path from "node:path";
import { pathToFileURL } from "node:url";
import { ready, root } from "./ready.mjs";

ready();
// npm runs a script in the package's folder, not where it was typed.
process.chdir(process.env.INIT_CWD ?? ".");
const entry = process.argv.length > 2 ? "dist/cli.js" : "docs/examples/push/demo.mjs";
await import(pathToFileURL(path.join(root, entry)).href);
