// The calls that the admission, path and network rules refused.

import {
  call_needs_every_layer,
  denied_tool_wins,
  refusal_names_a_true_cause,
} from "../../../laws/permissions/admission.ts";
import { read_only_mount_takes_no_write } from "../../../laws/permissions/mount.ts";
import {
  blocked_url_wins,
  merged_network_allows_nothing_forbidden,
  private_address_is_never_reached,
} from "../../../laws/permissions/network.ts";
import {
  engine_home_is_closed,
  path_rule_refuses_nothing_else,
  secrets_are_closed,
  writes_stay_inside,
} from "../../../laws/permissions/path.ts";
import { file_tools_write_no_hook_or_module } from "../../../laws/permissions/protection.ts";
import { refused_call_never_starts } from "../../../laws/session/calls.ts";
import type { AdmissionRefusal } from "../../../model/permissions/admission.ts";
import type { MountRefusal } from "../../../model/permissions/mount.ts";
import type { NetworkRefusal } from "../../../model/permissions/network.ts";
import type { PathRefusal } from "../../../model/permissions/path.ts";
import type { ProtectionRefusal } from "../../../model/permissions/protection.ts";
import type { ToolPolicy } from "../../../model/session/schema/calls.ts";
import { isNested } from "../../../model/session/schema/events.ts";
import type { RefusalFacts } from "../../../model/session/schema/facts.ts";
import { notApproved } from "./approvals.ts";
import type { EventContextOf } from "./event-context.ts";
import { type CitedLaws, type ExplanationParts, excerpt, type StateFact, yesOrNo } from "./explainer.ts";
import { refusedByPolicy } from "./policies.ts";

type Settled = EventContextOf<"tool.completed">;
type RefusalExplainer = (context: Settled) => Omit<ExplanationParts, "tone">;

function layerInWords({ allowTools, denyTools, readOnly }: ToolPolicy): string {
  const parts = [
    allowTools !== null && `allows only ${allowTools.join(", ") || "no tool"}`,
    denyTools.length > 0 && `denies ${denyTools.join(", ")}`,
    readOnly && "read-only",
  ];
  return parts.filter(Boolean).join("; ") || "limits no tool";
}

function byPolicy(why: string, laws: CitedLaws): RefusalExplainer {
  return (context) => {
    const { tool_name, tool_call_id, denied_by } = context.event.data;
    const intent = context.state.calls[tool_call_id]?.intent;
    const layers = context.state.config?.rules.policy ?? [];
    return {
      title: `refused, ${why}`,
      state: [
        ["The tool", (intent?.kind === "run" && intent.target) || tool_name],
        ...layers.map((layer, index): StateFact => [`Layer ${index + 1} of the policy`, layerInWords(layer)]),
        denied_by !== undefined && ["The pattern (policy.denyCommands)", excerpt(context, denied_by)],
      ],
      outcome: `The call never starts, and ${isNested(context.event) ? "the code that made it" : "the model"} is told why.`,
      laws: { ...laws, refused_call_never_starts },
    };
  };
}

function describeFacts(refusal: RefusalFacts): StateFact[] {
  if (refusal.rule === "protection") return [["The path is protected as", refusal.area.replaceAll("_", " ")]];
  if (refusal.rule === "mount") {
    return [
      ["The tool wanted to", refusal.access],
      ["The memory is mounted", refusal.granted],
    ];
  }
  if (refusal.rule === "path") {
    const { inDirectory, inWritable, inHome, inLent, inSecret, beyondTransport } = refusal.place;
    return [
      ["The tool wanted to", refusal.access],
      ["In the session's directory", yesOrNo(inDirectory)],
      ["In another writable folder, such as one of writableFolders", yesOrNo(inWritable)],
      ["In the engine's home", yesOrNo(inHome)],
      ["Among the session's artifacts", yesOrNo(inLent)],
      ["In a credential store that no setting opens", yesOrNo(inSecret ?? false)],
      ["Out of a transport's sight", yesOrNo(beyondTransport ?? false)],
    ];
  }
  const layers = refusal.hop.layers.map(({ hasAllowList, allowed, blocked }, index): StateFact => {
    const says = blocked ? "blocks it" : hasAllowList && !allowed ? "does not allow it" : "lets it pass";
    return [`Layer ${index + 1} of the network setting`, says];
  });
  return [...layers, ["The host's address", refusal.hop.address]];
}

function refusedInTool(why: string, outcome: string, laws: CitedLaws): RefusalExplainer {
  return (context) => {
    const { input, event } = context;
    const refusal = input.type === "end" && input.end.kind === "threw" ? input.end.barrier : undefined;
    const state: StateFact[] = [
      ...(refusal ? describeFacts(refusal) : []),
      ["The model reads", excerpt(context, event.data.error)],
    ];
    return { title: `refused, ${why}`, state, outcome, laws };
  };
}

const UNTOUCHED = "The path was judged with its symlinks resolved, and the file is not touched.";
const UNSENT = "Each request of a fetch is judged before it connects, and this one is not sent.";

export const REFUSALS: Record<
  AdmissionRefusal | PathRefusal | MountRefusal | NetworkRefusal | ProtectionRefusal | "law",
  RefusalExplainer
> = {
  tool_denied: byPolicy("the policy denies the tool", { denied_tool_wins }),
  tool_not_allowed: byPolicy("the policy does not allow the tool", { call_needs_every_layer }),
  read_only: byPolicy("the session is read-only", { refusal_names_a_true_cause }),
  command_denied: byPolicy("the policy denies the command", { refusal_names_a_true_cause }),
  law: (context) => (context.event.data.denial ? notApproved : refusedByPolicy)(context),
  engine_home: refusedInTool("the path is in the engine's home", UNTOUCHED, { engine_home_is_closed }),
  outside_directory: refusedInTool("the path is outside the session's folders", UNTOUCHED, {
    writes_stay_inside,
  }),
  secret_path: refusedInTool("the path holds credentials", UNTOUCHED, { secrets_are_closed }),
  beyond_transport: refusedInTool("the transport's commands cannot see the path", UNTOUCHED, {
    path_rule_refuses_nothing_else,
  }),
  read_only_mount: refusedInTool("the memory is mounted read-only", UNTOUCHED, {
    read_only_mount_takes_no_write,
  }),
  protected_path: refusedInTool("the path is protected", UNTOUCHED, { file_tools_write_no_hook_or_module }),
  url_blocked: refusedInTool("the URL is blocked", UNSENT, { blocked_url_wins }),
  url_not_allowed: refusedInTool("the URL is not allowed", UNSENT, {
    merged_network_allows_nothing_forbidden,
  }),
  private_address: refusedInTool("the address is not public", UNSENT, { private_address_is_never_reached }),
};
