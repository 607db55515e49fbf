import { defineConfig } from "vitest/config";

/** Searches over many generated cases, and tests that start many programs. `npm run test:long` runs them. */
const LONG = ["{test,bridge}/**/*.long.test.ts"];

const shared = {
  testTimeout: 150_000,
  hookTimeout: 60_000,
  // Most tests wait on processes and timers rather than on the processor.
  maxWorkers: 3,
  // For an engine that takes this process's environment. test/sandbox/ turns it back on.
  env: { LAWFUL_SANDBOX: "off" },
};

export default defineConfig({
  test: {
    // Only failures and a summary.
    reporters: ["minimal"],
    projects: [
      {
        test: {
          ...shared,
          name: "usual",
          include: ["test/**/*.test.ts", "bridge/**/*.test.ts"],
          exclude: LONG,
          // Loading the engine again for each file would take a quarter of the time.
          isolate: false,
        },
      },
      { test: { ...shared, name: "long", include: LONG, testTimeout: 600_000 } },
    ],
  },
});
