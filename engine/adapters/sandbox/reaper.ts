// Landlock has no pid namespace to end a sandbox's processes with. So a shell that stays outside the sandbox adopts
// every orphan, and kills all of its descendants when descriptor 3, whose other end the engine holds, closes.

/** Its arguments are the helper's command. A process stuck in the kernel cannot be killed, so it gives up at last. */
export const REAPER_SCRIPT = `
trap '' HUP INT TERM
"$@" <&0 3<&- &
exec <&3 3<&- >/dev/null 2>&1
read -r _
for (( rounds = 0, quiet = 0; quiet < 2 && rounds < 1000; rounds++, quiet++ )); do
  for folder in /proc/[0-9]*; do
    stat=
    read -r -d '' stat <"$folder/stat"
    set -- \${stat##*) }
    [[ $2 == "$$" ]] && quiet=-1 && kill -s KILL "\${folder#/proc/}"
  done
done
`;
