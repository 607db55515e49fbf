// A preload (`node --import`) that kills its process with SIGKILL just before one of its file-system steps.
//   KILL_AT_STEP   the step, from 1. A process that takes fewer runs to its end.
//   KILL_UNDER     real paths, joined with ":". Only steps on them or below them count.
// A step is a call that writes, makes, renames, removes or syncs.
import fs from "node:fs";
import { syncBuiltinESMExports } from "node:module";

const STEPS = "chmod copyFile fchmod fchown fsync mkdir open rename rm rmdir symlink unlink writeFile".split(
  " ",
);
const places = process.env.KILL_UNDER.split(":");
let stepsLeft = Number(process.env.KILL_AT_STEP);

function placeOf(argument) {
  const place = typeof argument === "number" ? `/proc/self/fd/${argument}` : String(argument);
  return place.replace(/^\/proc\/self\/fd\/\d+/, (link) => fs.readlinkSync(link));
}

function counts(name, [first, second]) {
  if (name === "open" && !/[wa+]/.test(String(second))) return false;
  const target = placeOf(["copyFile", "rename", "symlink"].includes(name) ? second : first);
  return places.some((place) => `${target}/`.startsWith(`${place}/`));
}

function watch(owner, key, name) {
  const real = owner[key];
  if (real === undefined) return;
  owner[key] = (...args) => {
    if (counts(name, args) && --stepsLeft === 0) process.kill(process.pid, "SIGKILL");
    return real(...args);
  };
}

for (const name of STEPS) {
  watch(fs, name, name);
  watch(fs, `${name}Sync`, name);
  watch(fs.promises, name, name);
}
syncBuiltinESMExports();
