import { traceLaw } from "lawful/laws";

export const no_edits = traceLaw({
  says: "the model edits no file",
  holds: (event) => event.type !== "tool.started" || event.data.tool_call.name !== "edit_file",
});
