import * as z from "zod";
import {
  GitSetting,
  isProtectedSetting,
  keepsCopy,
  ProtectedArea,
  ProtectedPath,
  protectedWriteVerdict,
  protectionStep,
} from "../model/protection.ts";
import { law } from "./law.ts";

export const protected_change_never_stays = law({
  says: "a protected path is left alone exactly if it is unchanged, or neither was nor is there",
  forAll: { path: ProtectedPath },
  holds: ({ path }) =>
    (protectionStep(path) === "leave") === (!path.differs || (!path.existed && !path.exists)),
});

export const protection_loses_nothing = law({
  says: "what was there before is never removed, nothing is made up, and whatever is replaced is kept aside",
  forAll: { path: ProtectedPath },
  holds: ({ path }) => {
    const step = protectionStep(path);
    if ((step === "remove" && path.existed) || (step === "restore" && !path.existed)) return false;
    return keepsCopy(path) === (path.exists && path.differs);
  },
});

export const ordinary_git_settings_survive = law({
  says: "a changed file keeps its other content exactly if it holds git settings that can be read",
  forAll: { path: ProtectedPath },
  given: ({ path }) => path.differs,
  holds: ({ path }) =>
    (protectionStep(path) === "reset") === (path.exists && path.isParsed && path.area === "git_settings"),
});

export const file_tools_write_no_hook_or_module = law({
  says: "a write to a hook, to .lawful or to a loaded module is refused, and no other",
  forAll: { area: ProtectedArea },
  holds: ({ area }) =>
    (protectedWriteVerdict(area) === "protected_path") ===
    ["git_hooks", "lawful_folder", "loaded_module"].includes(area),
});

export const git_settings_that_run_programs_are_protected = law({
  says: "every alias, include and filter is protected, and so are hooks, monitors, helpers, drivers and unsafe values",
  forAll: { setting: GitSetting },
  given: ({ setting: { section, name, hasUnsafeValue } }) =>
    hasUnsafeValue ||
    ["alias", "include", "includeif", "filter", "pager", "hook"].includes(section) ||
    ["hookspath", "fsmonitor", "sshcommand", "editor", "helper", "driver", "textconv"].includes(name) ||
    (section === "lfs" && name === "path"),
  holds: ({ setting }) => isProtectedSetting(setting),
});

export const everyday_git_settings_stay_writable = law({
  says: "what init, clone, remote add, push -u and submodule add write is not protected",
  forAll: {
    section: z.enum(["core", "remote", "branch", "user", "submodule", "extensions", "lfs"]),
    name: z.enum(["url", "fetch", "remote", "merge", "name", "email", "active", "bare", "worktree", "path"]),
  },
  given: ({ section, name }) => section !== "lfs" || name !== "path",
  holds: ({ section, name }) => !isProtectedSetting({ section, name, hasUnsafeValue: false }),
});
