// Whether a call may start at all. A policy is a list of layers, and each can only refuse more.
import * as z from "zod";

/** What one layer of the policy says of one call. */
export const PolicyMatch = z.strictObject({
  hasAllowList: z.boolean(),
  allowed: z.boolean(),
  denied: z.boolean(),
  readOnly: z.boolean(),
});
export type PolicyMatch = z.infer<typeof PolicyMatch>;

export const AdmissionFacts = z.strictObject({
  mayWrite: z.boolean(),
  /** Its command matches a pattern of some layer. */
  commandDenied: z.boolean(),
});
export type AdmissionFacts = z.infer<typeof AdmissionFacts>;

export const AdmissionRefusal = z.enum(["tool_denied", "tool_not_allowed", "read_only", "command_denied"]);
export type AdmissionRefusal = z.infer<typeof AdmissionRefusal>;

export function admit(layers: readonly PolicyMatch[], call: AdmissionFacts): "admitted" | AdmissionRefusal {
  if (layers.some((layer) => layer.denied)) return "tool_denied";
  if (layers.some((layer) => layer.hasAllowList && !layer.allowed)) return "tool_not_allowed";
  if (call.mayWrite && layers.some((layer) => layer.readOnly)) return "read_only";
  return call.commandDenied ? "command_denied" : "admitted";
}

/** Whether the model is shown a tool. `alwaysWrites` is false if some call of it only reads, lists or waits. */
export function isOffered(layers: readonly PolicyMatch[], alwaysWrites: boolean): boolean {
  return admit(layers, { mayWrite: alwaysWrites, commandDenied: false }) === "admitted";
}
