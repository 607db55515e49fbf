import { expect, test } from "vitest";
import { project } from "../support/project.ts";
import { MODELS } from "../support/strict-provider.ts";

const RUN = ["run", "the task", "--model", MODELS.anthropic];
const PROJECT_FILE = ".lawful/settings.json";

const CASES: [string, string[], RegExp, { files?: Record<string, string>; env?: NodeJS.ProcessEnv }?][] = [
  ["a missing directory", [...RUN, "--cwd", "nowhere"], /nowhere does not exist; name a directory/],
  ["a file for a directory", [...RUN, "--cwd", "a"], /a is not a directory; /, { files: { a: "" } }],
  ["an unnamed directory", [...RUN, "--cwd", ""], /needs a working directory; /],
  ["a missing key", RUN, /ANTHROPIC_API_KEY/, { env: { ANTHROPIC_API_KEY: undefined } }],
  ["no model", ["run", "the task"], /no model is named; give one/],
  ["a wrong flag", [...RUN, "--modle"], /unknown option '--modle'.*--model.*run --help/],
  ["a blank prompt", ["run", " ", "--model", MODELS.chat], /the prompt is empty; /],
  ["an unknown setting", [...RUN, "--set", "max_rounds=1"], /"max_rounds"; the nearest is "maxRounds"/],
  ["half a setting's name", [...RUN, "--set", "bytes=1"], /the nearest is "truncation.bytes"/],
  ["a wrong value", [...RUN, "--set", "truncation.keep=both"], /must be "head" or "tail", not "both"/],
  ["a setting without a value", [...RUN, "--set", "maxRounds"], /takes KEY=VALUE/],
  ["a folder for an extension", [...RUN, "--set", 'extensions=["."]'], /is not a file; name a/],
  ["an unknown session", ["resume", "nobody"], /no session is named "nobody"; /],
  [
    "broken JSON",
    RUN,
    /settings.json, line 3: comma expected; /,
    { files: { [PROJECT_FILE]: '{\n"a":1\n"b":2}' } },
  ],
  [
    "a dotted key in a file",
    RUN,
    /write "truncation.bytes" as \{"truncation": \{"bytes": \.\.\.\}\}/,
    { files: { [PROJECT_FILE]: '{"truncation.bytes": 1}' } },
  ],
  [
    "a project that names its own extensions",
    RUN,
    /a project may not set "extensions"; move it/,
    { files: { [PROJECT_FILE]: '{"extensions": ["a.mjs"]}' } },
  ],
];

test.for(CASES)("%s gets one line and exit 2, and nothing is stored", async ([, args, message, given]) => {
  const it = await project([], given?.files);
  const { stdout, stderr } = (await it.start([...args, "--json"], given?.env).done).exits(2);
  expect(stderr).toMatch(/^lawful: .*\n$/);
  expect(stderr).toMatch(message);
  expect(stdout).toBe("");
  expect(it.exists(it.home)).toBe(false);
  expect(it.provider.requests).toEqual([]);
});
