// The two bash scripts behind the shims. They start no process, so a shim costs one start of bash.
// Their variables begin with lawful_, since assigning to one that was inherited would change what the program gets.

import { shellQuote } from "../process/wrapped/programs.ts";

export const REFUSED_STATUS = 126;
const WAIT_SECONDS = 600;
/** A wrapper that starts the next program of its own name could otherwise go round for ever. */
const MAX_DEPTH = 100;

/** These look their own name up on the PATH to find their files, and would find the shim. */
const SELF_LOCATING = "python*|pypy*|*gcc*|*g++*|cc|c++|clang*|postgres|pg_*|initdb";

export interface ScriptOptions {
  bash: string;
  root: string;
  /** The programs whose starts are judged. */
  judged: readonly string[];
  /** Those, and `sh`. */
  shimmed: readonly string[];
  /** The folders that have been searched, each with the folder of shims for its programs, or "" if it needs none. */
  searched: ReadonlyMap<string, string>;
  /** The git whose exec path is mirrored. */
  git: string | null;
  /** The user's own BASH_ENV. */
  startupFile: string | undefined;
}

/** Puts a shim in front of each named program that the PATH has now, and of no other. */
function putShimsFirst({ root, shimmed, searched }: ScriptOptions): string {
  const known = [...searched].map(
    ([folder, shims]) => `${shellQuote(folder)}) lawful_shims=${shellQuote(shims && `${shims}:`)} ;;`,
  );
  return `
lawful_put_shims_first() {
  local lawful_root=${shellQuote(root)} lawful_left=\${PATH-}: lawful_first= lawful_rest= lawful_dir lawful_shims lawful_name
  while [[ $lawful_left ]]; do
    lawful_dir=\${lawful_left%%:*} lawful_left=\${lawful_left#*:}
    [[ $lawful_dir == "$lawful_root"/bin/* ]] && continue
    lawful_rest+=:$lawful_dir
    [[ -d \${lawful_dir:=.} ]] || continue
    case $lawful_dir in
      ${known.join("\n      ")}
      *) lawful_shims=unknown ;;
    esac
    if [[ $lawful_shims != unknown && $lawful_root/searched -nt $lawful_dir ]]; then
      [[ $lawful_first == *"$lawful_shims"* ]] || lawful_first+=$lawful_shims
      continue
    fi
    for lawful_name in ${shimmed.map(shellQuote).join(" ")}; do
      lawful_shims=$lawful_root/bin/only-$lawful_name:
      [[ -x $lawful_dir/$lawful_name && -f $lawful_dir/$lawful_name && $lawful_first != *"$lawful_shims"* ]] &&
        lawful_first+=$lawful_shims
    done
  done
  [[ -z \${PATH+set} || $PATH == "$lawful_first\${lawful_rest#:}" ]] || PATH=$lawful_first\${lawful_rest#:}
  lawful_path=\${PATH-}
}`;
}

/** Bash expands the value of BASH_ENV. */
export function asBashEnv(file: string): string {
  return file.replace(/[\\$`"]/g, "\\$&");
}

/** It runs before each command, so it hides itself from `set -x`, and passes $_ on. */
const PATH_TRAP = `{ [[ \${PATH-} == "\${lawful_path-}" ]] || lawful_put_shims_first "$_"; } 2>&-`;

/**
 * Every bash sources this as its BASH_ENV, a login shell after its profile. A trap stops `bash -c` from becoming its
 * last program, so there it is set only if the text may change the PATH.
 */
export function startupScript(options: ScriptOptions): string {
  const { startupFile } = options;
  const users = startupFile ? `[[ ! -r ${shellQuote(startupFile)} ]] || . ${shellQuote(startupFile)}\n` : "";
  return `${users}{
${putShimsFirst(options)}
lawful_put_shims_first
case \${BASH_EXECUTION_STRING-PATH} in
  *PATH* | *source* | *eval* | *activate* | .[[:blank:]]* | *[[:space:]\\;\\&].[[:blank:]]*)
    trap ${shellQuote(PATH_TRAP)} DEBUG ;;
esac
} 2>&-
`;
}

/** Follows the protocol in channel.ts. Opening a pipe for both reading and writing never blocks. */
const ASK = `
lawful_closed() { lawful_fail ${REFUSED_STATUS} "not started, since lawful could not be asked whether its policies allow it"; }
lawful_id=$$.$RANDOM$RANDOM lawful_parent=()
[[ $0 == "$lawful_root"/git-core/git && /proc/$PPID/exe -ef $lawful_program ]] &&
  mapfile -d "" -n 32 lawful_parent 2>&- <"/proc/$PPID/cmdline"
lawful_pipes=$lawful_root/pipes
[[ -p $lawful_pipes/free ]] || lawful_closed
{ exec {lawful_out}<>"$lawful_pipes/free" {lawful_in}<"$lawful_pipes/free" {lawful_out}>&-; } 2>&- &&
  read -r -N 1 -t ${WAIT_SECONDS} -u "$lawful_in" lawful_slot && exec {lawful_in}<&- &&
  [[ -p $lawful_pipes/ask-$lawful_slot && -p $lawful_pipes/answer-$lawful_slot ]] &&
  exec {lawful_out}<>"$lawful_pipes/answer-$lawful_slot" {lawful_in}<"$lawful_pipes/answer-$lawful_slot" {lawful_out}>&- &&
  printf '%s\\0' "$((\${#lawful_parent[@]} + $# + 7))" "$lawful_id" "$lawful_is_again" "\${LAWFUL_CALL-}" "$PWD" \\
    "\${#lawful_parent[@]}" "\${lawful_parent[@]}" "$lawful_name" "$@" 1<>"$lawful_pipes/ask-$lawful_slot" &&
  IFS= read -r -d "" -t ${WAIT_SECONDS} -u "$lawful_in" lawful_answer || lawful_closed
printf %s "$lawful_slot" 1<>"$lawful_pipes/free"
exec {lawful_in}<&-
case $lawful_answer in
  "$lawful_id allow") ;;
  "$lawful_id next") lawful_program=\${lawful_next:-$lawful_program} ;;
  "$lawful_id refuse "*) lawful_fail ${REFUSED_STATUS} "\${lawful_answer#* refuse }" ;;
  *) lawful_closed ;;
esac`;

/** With -p, bash reads no start-up file and imports no function. Every shim is a link to this script. */
export function shimScript(options: ScriptOptions): string {
  const { bash, root, judged, git } = options;
  const mirrorsGit = `[[ $lawful_name == git && -z \${GIT_EXEC_PATH-} && $lawful_program -ef ${shellQuote(git ?? "")} ]] &&
  export GIT_EXEC_PATH=$lawful_root/git-core`;
  return `#!${bash} -p
lawful_root=${shellQuote(root)} lawful_name=\${0##*/} lawful_program= lawful_next= lawful_is_again=
lawful_fail() { printf '%s: %s\\n' "$lawful_name" "$2" >&2; exit "$1"; }

# LAWFUL_SHIM is the depth, the process and the programs that it has been, of the last shim above this one.
lawful_last=\${LAWFUL_SHIM-} lawful_depth=0 lawful_tried=:
[[ $lawful_last == [0-9]" "* || $lawful_last == [1-9][0-9]" "* ]] && lawful_depth=\${lawful_last%% *}
((++lawful_depth < ${MAX_DEPTH})) || lawful_fail ${REFUSED_STATUS} "not started, since it is nested in ${MAX_DEPTH} programs that policies name"
[[ $lawful_last == *" $$ :"* && $lawful_last == */"$lawful_name": ]] && lawful_tried=:\${lawful_last#* :} lawful_is_again=yes

lawful_left=\${PATH-}:
while [[ $lawful_left ]]; do
  lawful_dir=\${lawful_left%%:*} lawful_left=\${lawful_left#*:}
  lawful_file=\${lawful_dir:-.}/$lawful_name
  [[ $lawful_dir != "$lawful_root"/* && -x $lawful_file && -f $lawful_file && ! $lawful_file -ef $0 ]] || continue
  lawful_program=\${lawful_program:-$lawful_file}
  [[ $lawful_tried == *":$lawful_file:"* ]] || { lawful_next=$lawful_file; break; }
done
[[ $lawful_program ]] || lawful_fail 127 "command not found"

if [[ $PPID != "\${LAWFUL_USERS_SHELL-}" ${judged.includes("sh") ? "" : "&& $lawful_name != sh "}]]; then${ASK}
fi
unset LAWFUL_USERS_SHELL

${git === null ? "" : mirrorsGit}
if [[ $lawful_name == sh ]]; then
  # npm and its like put their own folders first, and then start sh.${putShimsFirst(options)}
  lawful_put_shims_first
fi
case $lawful_name in ${SELF_LOCATING}) lawful_name=$lawful_program ;; esac
export LAWFUL_SHIM="$lawful_depth $$ $lawful_tried$lawful_program:"
set +p
exec -a "$lawful_name" -- "$lawful_program" "$@"
`;
}
