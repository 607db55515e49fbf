import { Created, CwdFound, cwdVerdict, privateMode } from "../model/access.ts";
import { law } from "./law.ts";

export const cwd_is_explicit = law({
  says: "a session opens only in a directory that it named and that is there",
  forAll: { found: CwdFound },
  holds: ({ found }) => cwdVerdict(found) !== "open" || found === "directory",
});

export const cwd_dir_opens = law({
  says: "a named directory that exists opens",
  forAll: {},
  holds: () => cwdVerdict("directory") === "open",
});

export const cwd_none_refused = law({
  says: "a name is asked for exactly when none was given",
  forAll: { found: CwdFound },
  holds: ({ found }) => (cwdVerdict(found) === "needs_name") === (found === "unnamed"),
});

export const cwd_gone_refused = law({
  says: "a directory is called gone exactly when nothing is at its path",
  forAll: { found: CwdFound },
  holds: ({ found }) => (cwdVerdict(found) === "gone") === (found === "missing"),
});

export const cwd_file_refused = law({
  says: "a path is called no directory exactly when something else is there",
  forAll: { found: CwdFound },
  holds: ({ found }) => (cwdVerdict(found) === "not_directory") === (found === "not_directory"),
});

export const private_on_create = law({
  says: "what the engine creates gives its group and others nothing",
  forAll: { created: Created },
  holds: ({ created }) => privateMode(created) % 64 === 0,
});

export const owner_can_use_what_is_created = law({
  says: "the owner can read and write it, can enter a folder, and cannot run a file",
  forAll: { created: Created },
  holds: ({ created }) => Math.floor(privateMode(created) / 64) === 4 + 2 + (created === "file" ? 0 : 1),
});
