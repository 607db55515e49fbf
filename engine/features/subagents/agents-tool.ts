import * as z from "zod";
import { counted } from "../../base/text.ts";
import { specOf, type Tool, validated, type WorkContext } from "../../core/tool.ts";
import { type Subagent, titleOf } from "../../views/subagent-info.ts";
import type { SubagentServices } from "../calls/subagents.ts";

const Input = z.object({
  action: z.enum(["list", "collect", "message", "cancel"]),
  id: z.string().nullish().describe("A subagent's id or name. Without one, collect waits for all"),
  text: z.string().nullish(),
});

const DESCRIPTION =
  "List your subagents, wait a while for their reports (collect), send one a message, or cancel one. A message " +
  "to one that has reported gives it a new task.";

function lineOf({ info }: Subagent): string {
  const { hand_back: merged } = info;
  const facts = [
    info.status,
    info.workspace,
    info.blueprint,
    merged && `${counted(merged.taken.length, "path")} taken`,
    merged?.conflicts.length &&
      `${counted(merged.conflicts.length, "conflict")} in ${merged.conflicts_folder}`,
    merged?.error && "its merge failed",
    info.unfinished &&
      `${counted(info.unfinished.paths.length, "unfinished path")} kept aside in ${info.unfinished.folder}`,
  ];
  return `- ${titleOf(info)}: ${facts.filter(Boolean).join(", ")}`;
}

function formatList(subagents: readonly Subagent[]): string {
  return subagents.length === 0 ? "You have no subagents." : subagents.map(lineOf).join("\n");
}

/** A report that does not fit the result stays in the inbox, and is delivered with the same request. */
function outputReports(subagents: readonly Subagent[], context: WorkContext): void {
  const space = { bytes: context.limits.bytes, lines: context.limits.lines };
  const others: Subagent[] = [];
  for (const subagent of subagents) {
    const text = subagent.report && `${subagent.report.text.trimEnd()}\n\n`;
    space.bytes -= Buffer.byteLength(text ?? "");
    space.lines -= text?.split("\n").length ?? 0;
    const fits = subagents.length === 1 || (space.bytes >= 0 && space.lines >= 0);
    if (text !== null && fits && context.collected(subagent.job)) context.output(text);
    else others.push(subagent);
  }
  if (others.length > 0)
    context.output(`You will be told of these when they have reported:\n${formatList(others)}`);
}

export const agents: Tool<SubagentServices> = {
  spec: specOf("agents", DESCRIPTION, Input),
  traits: {
    name: "agents",
    replay: "safe",
    readOnly: false,
    detaches: false,
    truncation: { bytes: null, lines: null, keep: "head" },
  },

  intent(input) {
    const action = Input.safeParse(input).data?.action;
    return {
      kind: "run",
      narrowTo: null,
      children: action === "list" || action === "collect" ? "awaits" : "directs",
    };
  },

  async run(input, context) {
    const { action, id, text } = await validated(Input, input);
    const { callId } = context;
    const signal = AbortSignal.any([context.signal, context.waitExpired]);
    const subagents = await context.subagents();
    if (action === "list") context.output(formatList(subagents.list()));
    if (action === "cancel") outputReports([await subagents.cancel(id ?? "", signal)], context);
    if (action === "message") {
      const { info } = await subagents.message(id ?? "", text ?? "", callId, signal);
      context.output(`${titleOf(info)} has the message. You will be told when it reports.`);
    }
    if (action === "collect") {
      const awaited = await subagents.collect(id || null, signal);
      if (awaited.length > 0) outputReports(awaited, context);
      else context.output(`No report is outstanding.\n${formatList(subagents.list())}`);
    }
    return null;
  },
};
