// Which URLs web_fetch may reach. A policy is a list of layers, and each can only refuse more.
import * as z from "zod";

/** What one layer of the policy says of one URL. */
export const NetworkMatch = z.strictObject({
  hasAllowList: z.boolean(),
  allowed: z.boolean(),
  blocked: z.boolean(),
});
export type NetworkMatch = z.infer<typeof NetworkMatch>;

/** One request of a fetch: the first, or one after a redirect. */
export const Hop = z.strictObject({
  layers: z.array(NetworkMatch),
  /** What the host resolved to. A URL is judged once before that is asked, so a blocked name is never looked up. */
  address: z.enum(["unresolved", "public", "private"]),
});
export type Hop = z.infer<typeof Hop>;

export const NetworkRefusal = z.enum(["url_blocked", "url_not_allowed", "private_address"]);
export type NetworkRefusal = z.infer<typeof NetworkRefusal>;

export function networkVerdict(hop: Hop): "resolve" | "connect" | NetworkRefusal {
  if (hop.layers.some((layer) => layer.blocked)) return "url_blocked";
  if (hop.layers.some((layer) => layer.hasAllowList && !layer.allowed)) return "url_not_allowed";
  if (hop.address === "private") return "private_address";
  return hop.address === "public" ? "connect" : "resolve";
}

/** A host's labels from the right, so that api.example.com is ["com", "example", "api"]. */
export const HostLabels = z.array(z.string());
export type HostLabels = z.infer<typeof HostLabels>;

export const HostPattern = z.strictObject({ labels: HostLabels, withSubdomains: z.boolean() });
export type HostPattern = z.infer<typeof HostPattern>;

export function hostMatches(pattern: HostPattern, host: HostLabels): boolean {
  const isWithin = pattern.labels.every((label, place) => host[place] === label);
  return isWithin && (pattern.withSubdomains || host.length === pattern.labels.length);
}
