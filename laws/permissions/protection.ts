import * as z from "zod";
import {
  GitSetting,
  isProtectedSetting,
  keepsCopy,
  ProtectedArea,
  ProtectedPath,
  protectedWriteVerdict,
  protectionStep,
} from "../../model/permissions/protection.ts";
import { law } from "../law.ts";

export const protected_change_never_stays = law({
  says: "a protected path is left alone exactly if it is unchanged, or neither was nor is there",
  restates: true,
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
    if (!["leave", "remove", "restore", "reset"].includes(step)) return false;
    return keepsCopy(path) === (path.exists && path.differs);
  },
});

export const ordinary_git_settings_survive = law({
  says: "a changed file keeps its other content exactly if it holds git settings that can be read",
  restates: true,
  forAll: { path: ProtectedPath },
  given: ({ path }) => path.differs,
  holds: ({ path }) =>
    (protectionStep(path) === "reset") === (path.exists && path.isParsed && path.area === "git_settings"),
});

export const file_tools_write_no_hook_or_module = law({
  says: "a write to a hook, to .lawful or to a loaded module is refused, and no other",
  restates: true,
  forAll: { area: ProtectedArea },
  holds: ({ area }) =>
    (protectedWriteVerdict(area) === "protected_path") ===
    ["git_hooks", "lawful_folder", "loaded_module"].includes(area),
});

/** From git-config(1) and git-lfs-config(5), with one example where a whole section names programs. */
const RUN_PROGRAMS = [
  {
    section: "core",
    names: [
      "alternaterefscommand",
      "askpass",
      "editor",
      "fsmonitor",
      "gitproxy",
      "hookspath",
      "pager",
      "sshcommand",
    ],
  },
  { section: "alias", names: ["st"] },
  { section: "include", names: ["path"] },
  { section: "includeif", names: ["path"] },
  { section: "filter", names: ["process"] },
  { section: "pager", names: ["log"] },
  { section: "hook", names: ["event"] },
  { section: "browser", names: ["path"] },
  { section: "difftool", names: ["path"] },
  { section: "guitool", names: ["needsfile"] },
  { section: "instaweb", names: ["httpd"] },
  { section: "man", names: ["viewer"] },
  { section: "mergetool", names: ["path"] },
  { section: "credential", names: ["helper"] },
  { section: "diff", names: ["command", "external", "guitool", "textconv", "tool"] },
  { section: "gc", names: ["recentobjectshook"] },
  { section: "gpg", names: ["defaultkeycommand", "program"] },
  { section: "imap", names: ["tunnel"] },
  { section: "init", names: ["templatedir"] },
  { section: "interactive", names: ["difffilter"] },
  { section: "merge", names: ["driver"] },
  { section: "remote", names: ["receivepack", "uploadpack", "vcs"] },
  { section: "sendemail", names: ["cccmd", "headercmd", "sendmailcmd", "smtpserver", "tocmd"] },
  { section: "trailer", names: ["cmd"] },
  { section: "uploadpack", names: ["packobjectshook"] },
  { section: "web", names: ["browser"] },
  { section: "lfs", names: ["args", "clean", "path", "smudge", "standalonetransferagent"] },
];

export const git_settings_that_run_programs_are_protected = law({
  says: "each setting that git documents as running a program is protected, and so is any with an unsafe value",
  restates: true,
  forAll: { setting: GitSetting },
  given: ({ setting }) =>
    setting.hasUnsafeValue ||
    RUN_PROGRAMS.some(({ section, names }) => section === setting.section && names.includes(setting.name)),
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
