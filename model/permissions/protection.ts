// What the sandbox protects inside the folders that it lets a session write: whatever runs later with the user's rights.
import * as z from "zod";

export const ProtectedArea = z.enum([
  "git_hooks",
  "git_settings",
  /** A `.git` or `commondir` that leads git to a directory outside the session's folders. */
  "git_link",
  "lawful_folder",
  /** An extension or a policy. */
  "loaded_module",
]);
export type ProtectedArea = z.infer<typeof ProtectedArea>;

export const ProtectionRefusal = z.enum(["protected_path"]);
export type ProtectionRefusal = z.infer<typeof ProtectionRefusal>;

/** Git's files also hold ordinary settings, so a write to one is judged afterwards, by what it changed. */
export function protectedWriteVerdict(area: ProtectedArea): "allowed" | ProtectionRefusal {
  return area === "git_settings" || area === "git_link" ? "allowed" : "protected_path";
}

/** The section and the name are in lower case, and a subsection is left out. */
export const GitSetting = z.strictObject({
  section: z.string(),
  name: z.string(),
  /** Its value or subsection makes it dangerous: "!command", "ext::command", or a work tree somewhere else. */
  hasUnsafeValue: z.boolean(),
});
export type GitSetting = z.infer<typeof GitSetting>;

const PROGRAM_SECTIONS = [
  "alias",
  "browser",
  "difftool",
  "filter",
  "guitool",
  "hook",
  "include",
  "includeif",
  "instaweb",
  "man",
  "mergetool",
  "pager",
];

/** In whichever section, since git and its extensions keep adding sections that use these names. */
const PROGRAM_NAMES = [
  "alternaterefscommand",
  "askpass",
  "browser",
  "cccmd",
  "clean",
  "cmd",
  "command",
  "defaultkeycommand",
  "difffilter",
  "driver",
  "editor",
  "external",
  "fsmonitor",
  "gitproxy",
  "guitool",
  "headercmd",
  "helper",
  "hookspath",
  "packobjectshook",
  "pager",
  "program",
  "receivepack",
  "recentobjectshook",
  "sendmailcmd",
  "smtpserver",
  "smudge",
  "sshcommand",
  "templatedir",
  "textconv",
  "tocmd",
  "tool",
  "tunnel",
  "uploadpack",
  "vcs",
];

const LFS_PROGRAM_NAMES = ["path", "args", "standalonetransferagent"];

export function isProtectedSetting({ section, name, hasUnsafeValue }: GitSetting): boolean {
  if (hasUnsafeValue || PROGRAM_SECTIONS.includes(section) || PROGRAM_NAMES.includes(name)) return true;
  return section === "lfs" && LFS_PROGRAM_NAMES.includes(name);
}

/** A protected path, as it was before the session's work and as it is now. */
export const ProtectedPath = z.strictObject({
  area: ProtectedArea,
  existed: z.boolean(),
  exists: z.boolean(),
  /** Its kind, mode or content differs. For git's settings, only the protected ones count. */
  differs: z.boolean(),
  /** It is a file of git's settings that can be read, so that the ordinary ones can be kept. */
  isParsed: z.boolean(),
});
export type ProtectedPath = z.infer<typeof ProtectedPath>;

/** "reset" puts back only the protected settings of a file. */
export const ProtectionStep = z.enum(["leave", "remove", "restore", "reset"]);
export type ProtectionStep = z.infer<typeof ProtectionStep>;

export function protectionStep(path: ProtectedPath): ProtectionStep {
  if (!path.differs) return "leave";
  if (path.area === "git_settings" && path.exists && path.isParsed) return "reset";
  if (path.existed) return "restore";
  return path.exists ? "remove" : "leave";
}

/** The change may have been the user's own, so whatever is replaced is kept. */
export function keepsCopy(path: ProtectedPath): boolean {
  return path.exists && protectionStep(path) !== "leave";
}
