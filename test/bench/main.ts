// `npm run bench [-- NAME…]` runs these one after another, and fails if one misses a limit that it states.
import { spawnSync } from "node:child_process";

const ALL = [
  "rounds",
  "policies",
  "flood",
  "sandbox",
  "replay",
  "search",
  "laws",
  "long-run",
  "read",
  "kernel",
  "workspace",
  "checkpoints",
  "server",
  "cluster",
];

const asked = process.argv.slice(2);
const unknown = asked.find((name) => !ALL.includes(name));
if (unknown !== undefined) {
  console.error(`There is no benchmark "${unknown}". Name any of: ${ALL.join(", ")}.`);
  process.exit(2);
}

const missed = (asked.length > 0 ? asked : ALL).filter((name) => {
  console.log(`\n# ${name}`);
  const file = `${import.meta.dirname}/${name}.ts`;
  return spawnSync(process.execPath, ["--import", "tsx", file], { stdio: "inherit" }).status !== 0;
});
console.log(missed.length === 0 ? "\nEvery limit was met." : `\nMissed a limit: ${missed.join(", ")}.`);
process.exitCode = missed.length === 0 ? 0 : 1;
