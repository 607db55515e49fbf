// Writes down this process's peak memory in KiB. getrusage would count that of the process which started it.
const fs = require("node:fs");

const { PEAK_FILE } = process.env;
delete process.env.PEAK_FILE;
if (PEAK_FILE) {
  process.on("exit", () =>
    fs.writeFileSync(PEAK_FILE, fs.readFileSync("/proc/self/status", "utf8").match(/VmHWM:\D+(\d+)/)[1]),
  );
}
