// Routes a call through the admission rule before it starts, and through the path, mount, network or protection rule
// if one of those refused it while it ran.
import { type AdmissionFacts, admit, type PolicyMatch } from "../../permissions/admission.ts";
import { mountVerdict } from "../../permissions/mount.ts";
import { networkVerdict } from "../../permissions/network.ts";
import { pathVerdict } from "../../permissions/path.ts";
import { protectedWriteVerdict } from "../../permissions/protection.ts";
import type { Decision } from "../decision.ts";
import type { ToolPolicy } from "../schema/calls.ts";
import type { Config } from "../schema/config.ts";
import type { DataOf } from "../schema/events.ts";
import type { RefusalFacts, ToolTraits } from "../schema/facts.ts";
import type { OpenCall } from "../schema/state.ts";
import type { Settled } from "./repeats.ts";
import { NO_RESULT, settleCall } from "./results.ts";

type Call = Pick<OpenCall, "name" | "intent">;

/** An entry is a name, or the start of one and `*`. */
function matchesName(entries: readonly string[], name: string): boolean {
  return entries.some((entry) =>
    entry.endsWith("*") ? name.startsWith(entry.slice(0, -1)) : entry === name,
  );
}

function targetOf({ intent }: Call): string | null | undefined {
  return intent.kind === "run" ? intent.target : undefined;
}

function subagentUseOf({ intent }: Call): "directs" | "awaits" | undefined {
  return intent.kind === "run" ? intent.children : undefined;
}

/** A list that names tools behind `dyn`, as SERVER/TOOL, allows those and their listing, and no others. */
function isAllowed(entries: readonly string[], call: Call): boolean {
  const target = targetOf(call);
  if (target === undefined || !entries.some((entry) => entry.includes("/")))
    return matchesName(entries, call.name);
  return target === null || matchesName(entries, target);
}

function matchOf({ allowTools, denyTools, readOnly }: ToolPolicy, call: Call): PolicyMatch {
  return {
    hasAllowList: allowTools !== null,
    allowed: isAllowed(allowTools ?? [], call),
    denied: matchesName(denyTools, call.name) || matchesName(denyTools, targetOf(call) ?? call.name),
    readOnly,
  };
}

/** Waiting for a job or a subagent, stopping a job and listing tools change nothing, though their order matters. */
export function callMayWrite(traits: ToolTraits, call: Call): boolean {
  const onlyWaits = call.intent.kind === "jobs" || subagentUseOf(call) === "awaits";
  return (!traits.readOnly || traits.byClient === true) && !onlyWaits && targetOf(call) !== null;
}

export function admissionFacts(
  config: Config,
  traits: ToolTraits,
  call: Call,
): [PolicyMatch[], AdmissionFacts] {
  const { intent } = call;
  const commandDenied = intent.kind === "run" && intent.deniedBy !== undefined;
  const layers = (config.rules.policy ?? []).map((layer) => matchOf(layer, call));
  // The subagents of a read-only session are read-only too.
  const writesItself = callMayWrite(traits, call) && subagentUseOf(call) === undefined;
  return [layers, { mayWrite: writesItself, commandDenied }];
}

/** The result of a call that the policy refuses, or null. Every call is judged here, whoever made it. */
export function policyRefusalOf(config: Config, traits: ToolTraits, call: Call): Settled | null {
  const cause = admit(...admissionFacts(config, traits, call));
  if (cause === "admitted") return null;
  const pattern = cause === "command_denied" && call.intent.kind === "run" && call.intent.deniedBy;
  return { ...NO_RESULT, success: false, status: "refused", cause, ...(pattern && { denied_by: pattern }) };
}

/** Whether the policy refused the call, which has then settled. */
export function refuseCall(decision: Decision, id: string, traits: ToolTraits, call: OpenCall): boolean {
  const refusal = policyRefusalOf(decision.config, traits, call);
  if (refusal !== null) settleCall(decision, id, "admission", refusal);
  return refusal !== null;
}

function verdictAt(refusal: RefusalFacts) {
  if (refusal.rule === "protection") return protectedWriteVerdict(refusal.area);
  if (refusal.rule === "mount") return mountVerdict(refusal.access, refusal.granted);
  return refusal.rule === "path" ? pathVerdict(refusal.access, refusal.place) : networkVerdict(refusal.hop);
}

/** Undefined if the rule would have let the call through. */
export function refusalCauseOf(refusal: RefusalFacts): DataOf<"tool.completed">["cause"] {
  const verdict = verdictAt(refusal);
  return verdict === "allowed" || verdict === "resolve" || verdict === "connect" ? undefined : verdict;
}
