// lawful replay SESSION --laws house-rules.ts
import { type TraceEvent, traceLaw } from "lawful/laws";

/** The call that this event starts, if it is one of this tool. */
function callOf(tool: string, event: TraceEvent) {
  return event.type === "tool.started" && event.data.tool_call.name === tool ? event.data.tool_call : null;
}

export const never_pushes = traceLaw({
  says: "no command contains git push",
  holds: (event) => !String(callOf("bash", event)?.arguments.command).includes("git push"),
});

export const reads_before_editing = traceLaw({
  says: "a file is read before it is edited",
  holds(event, earlier) {
    const edit = callOf("edit_file", event);
    return (
      edit === null || earlier.some((it) => callOf("read_file", it)?.arguments.path === edit.arguments.path)
    );
  },
});
