// The script that runs one command in a sandbox, where the engine's signals do not reach.
//
// On stdin it takes the command and a NUL. After that, a line means TERM, and the end of stdin means KILL.
// On stdout, among the command's output and so in order with it, it writes reports, each a line after `tag`:
//   ready                       it waits for the command
//   exited CODE | killed SIGNAL the command's shell has ended; later output is discarded
//   left PID WORDS              a process that still runs; WORDS is empty if it has no name of its own
//   done                        the last report; it stays for as long as a leftover does
import { READ_AND_RUN } from "../command.ts";
import { markInBash, newLimitMark } from "../limit-mark.ts";
import type { Launch } from "../transport.ts";
import { shellQuote } from "./programs.ts";

// The script itself comes first on stdin, in braces so that all of it is read before it runs. That keeps
// its words out of the process list, and under -c bash would drop a job from its list as soon as it ended.
export const SUPERVISOR_SHELL: Launch["argv"] = ["bash", "--norc", "-p", "-s"];

/** `mark` names a variable by which a process that left the command's session is still found. */
export function supervisorScript(tag: string, mark: string): string {
  const limitMark = newLimitMark();
  return `{
if (( BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1] < 404 )); then
  echo "the sandbox needs bash 4.4 or later" >&2
  exit 125
fi
report() { printf '%s%s\\n' ${shellQuote(tag)} "$*"; }

report ready
IFS= read -r -d '' lawful_command || exit 125
lawful_setsid=$(type -P setsid) || set -m
(
  trap - INT QUIT
  export ${mark}=1
  ${markInBash(limitMark)}
  exec \${lawful_setsid:+"$lawful_setsid"} bash --norc -c ${shellQuote(READ_AND_RUN)}
) < <(printf '%s\\0' "$lawful_command") 2>&1 &
leader=$!
set +m
exec 2>/dev/null
trap '' HUP INT PIPE TERM
LC_ALL=C stopping= closed= kills=0 polls=0

# Sets members, and strays for those of them outside the leader's group. Fails if there are none.
find_members() {
  members=() strays=()
  if [ ! -e /proc/self/stat ]; then
    kill -0 -- "-$leader" && members=("$leader")
    return
  fi
  local marked=$(grep -lsaE '${mark}=|^Max file locks +${limitMark} ' /proc/[0-9]*/{environ,limits}) folder stat
  for folder in /proc/[0-9]*; do
    stat=
    read -r -d '' stat <"$folder/stat"
    set -- \${stat##*) }
    [[ $stat && $1 != Z ]] || continue
    [[ $3 == "$leader" || $4 == "$leader" || $marked == *"$folder/"* ]] || continue
    members+=("\${folder#/proc/}")
    [[ $3 == "$leader" ]] || strays+=("\${folder#/proc/}")
  done
  (( \${#members[@]} ))
}

signal_all() {
  stopping=1
  kill -s "$1" -- "-$leader" || [[ $ended ]] || kill -s "$1" "$leader"
  find_members && kill -s "$1" "\${strays[@]}"
}

# Waits up to $1 seconds for a line on stdin. A process stuck in the kernel cannot be killed, so KILL gives up.
poll_stdin() {
  local line
  if [[ $closed ]]; then
    (( ++kills <= 25 )) || exit
    signal_all KILL
    sleep 0.01
  else
    read -r -t "$1" line
    (( $? != 1 )) || closed=1
    [[ -z $line ]] || signal_all TERM
  fi
}

# Sets words. A process that the shell has just forked still has the shell's name.
is_named() {
  words=()
  mapfile -d '' -n 50 words <"/proc/$1/cmdline"
  [[ \${words[*]} && \${words[*]} != *LAWFUL_SCRIPT* ]]
}

are_named() {
  local pid
  for pid in "\${members[@]}"; do is_named "$pid" || return; done
}

# It polls, as wait would not tell an exit with 137 from a death by KILL, and the list of jobs does.
ended=
while [ -e "/proc/$leader" ] || kill -0 "$leader"; do
  if (( ++polls < 200 )); then poll_stdin 0.005; else poll_stdin 0.05; fi
done
ended=1
job=$(jobs)
wait "$leader"
code=$?
while [[ $stopping ]] && find_members; do poll_stdin 0.02; done
if (( code > 128 )) && [[ $job != *"Exit $code"* && $job != *"Done($code)"* ]]; then
  report killed "SIG$(kill -l "$code")"
else
  report exited "$code"
fi

# A process shows no environment while it starts a program, so one scan can miss it.
find_members
for (( polls = 0; polls < 10; polls++ )); do
  seen=\${members[*]}
  find_members
  [[ \${members[*]} == "$seen" ]] && are_named && break
  poll_stdin 0.01
done
for pid in "\${members[@]}"; do
  is_named "$pid" && name=\${words[*]} || name=
  name=\${name:0:200}
  report left "$pid" "\${name//$'\\n'/ }"
done
report done

(( \${#members[@]} )) || exit 0
while find_members; do
  if [[ $stopping ]]; then poll_stdin 0.02; else poll_stdin 2; fi
done
exit 0
}
`;
}
