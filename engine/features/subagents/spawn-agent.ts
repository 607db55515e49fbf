import { counted } from "../../base/text.ts";
import { specOf, type Tool, validated } from "../../core/tool.ts";
import { titleOf } from "../../views/subagent-info.ts";
import { SpawnRequest, type SubagentServices } from "../calls/subagents.ts";

const DESCRIPTION =
  "Start a subagent on a task, without waiting. It reports once; if you answer while subagents run, you " +
  "are woken by each report. workspace shared (default): it works in your directory. isolated: it works in a " +
  "copy, without .git and ignored files, which is merged back at its end; use that for parallel edits.";

export const spawnAgent: Tool<SubagentServices> = {
  spec: specOf("spawn_agent", DESCRIPTION, SpawnRequest),
  traits: {
    name: "spawn_agent",
    replay: "safe",
    readOnly: false,
    // No later call may change the files while they are being copied.
    detaches: false,
    truncation: { bytes: null, lines: null, keep: "head" },
  },
  killWaitMs: 5000,
  intent: () => ({ kind: "run", narrowTo: null, children: "directs" }),

  async run(input, context) {
    const request = await validated(SpawnRequest, input);
    const { info, copy } = await (await context.subagents()).spawn(request, context.callId, context.signal);
    const where = copy === undefined ? "your directory" : `a copy of ${counted(copy.files, "file")}`;
    context.output(`Started ${titleOf(info)} in ${where}. You will be told when it reports.`);
    context.details({ child_id: info.id });
    if (copy?.uncloned)
      context.diagnostic(
        `The file system could not clone ${copy.uncloned} of them, so their bytes were copied.`,
      );
    return null;
  },
};
