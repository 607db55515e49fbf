// A preload (`node --import`) that kills its process with SIGKILL just before one of its commits.
//   KILL_AT_COMMIT   the commit, from 1. A process that makes fewer runs to its end.
//   KILL_IF_HOLDS    Only the commits of a record that holds this text count.
import Database from "better-sqlite3";

const wanted = process.env.KILL_IF_HOLDS ?? "";
let commitsLeft = Number(process.env.KILL_AT_COMMIT);
let counts = false;

const statement = Object.getPrototypeOf(new Database(":memory:").prepare("SELECT 1"));
const run = statement.run;
statement.run = function (...values) {
  if (/INSERT INTO records/.test(this.source)) counts ||= values.join().includes(wanted);
  if (this.source === "COMMIT" && counts) {
    if (--commitsLeft === 0) process.kill(process.pid, "SIGKILL");
    counts = false;
  }
  return run.apply(this, values);
};
