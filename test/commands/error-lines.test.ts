import { expect, test } from "vitest";
import { afterCalls, bash } from "../support/commands.ts";
import { call } from "../support/strict-provider.ts";

const quoted = (told: string) => /\[Among the lines left out:\n(.*?)\n\]/s.exec(told)?.[1].split("\n");

test("a cut output's notice quotes a few error lines from the dropped part, by their numbers", async () => {
  const noise = "echo 'ok error-handling.test.ts'; echo '0 errors'; echo 'Compiling thiserror'";
  const it = await afterCalls([
    call("bash", {
      command: `${noise}; printf '\\e[31merror[E0308]\\e[0m: types\\n'; seq 2000; echo FAILED last`,
      output: "concise",
    }),
    bash("seq -f 'TypeError: number %g' 20; seq 9000"),
    bash("yes 'fatal: same' | head -50; seq 9000"),
    bash(
      "echo 'error: first'; seq 700000; echo 'error: unscanned'; seq 700000; echo 'error: late'; seq 3000",
    ),
    bash("seq 9000"),
    bash("echo 'error: kept'"),
  ]);
  expect(it.told.map(quoted)).toEqual([
    ["4|error[E0308]: types"],
    [1, 2, 3, 19, 20].map((line) => `${line}|TypeError: number ${line}`),
    ["1|fatal: same"],
    ["1|error: first", "1400003|error: late"],
    undefined,
    undefined,
  ]);
  await it.replaysClean();
});

test("a head window quotes from below it, and a long line only around its error", async () => {
  const long = "head -c 100000 /dev/zero | tr '\\0' x; echo ' panic: here'";
  const it = await afterCalls([bash(`echo 'error: kept'; seq 3000; ${long}; seq 900000; echo 'not ok 7'`)], {
    settings: { "truncation.keep": "head" },
  });
  expect(quoted(it.told[0])).toEqual([expect.stringMatching(/^3002\|x{99} panic: here$/), "903003|not ok 7"]);
});
