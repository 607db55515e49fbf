// Checks one URL against the network rule.

import { isIP } from "node:net";
import ipaddr from "ipaddr.js";
import { type Hop, type NetworkRefusal, networkVerdict } from "../../../model/permissions/network.ts";
import type { NetworkLayer } from "../../base/settings/network.ts";
import { Refusal } from "../../core/tool.ts";
import type { Dialer } from "./dialer.ts";
import { matchOf } from "./patterns.ts";

const REASONS: Record<NetworkRefusal, string> = {
  url_blocked: "the network policy blocks it",
  url_not_allowed: "it is not among the URLs that the network policy allows",
  private_address: "its host has a private, loopback, link-local or otherwise reserved address",
};

export interface NetworkGuard {
  network: readonly NetworkLayer[];
  dialer: Dialer;
  signal: AbortSignal;
}

/** Azure's platform service. The other clouds' metadata addresses lie in special ranges. */
const AZURE_WIRE_SERVER = "168.63.129.16";
const GLOBAL_UNICAST = ipaddr.IPv6.parseCIDR("2000::/3");
const NAT64 = ipaddr.IPv6.parseCIDR("64:ff9b::/96");

/** An address in any special range is not public, and neither is text that is not an address. */
function isPublic(text: string): boolean {
  if (isIP(text) === 0 || !ipaddr.isValid(text)) return false;
  const address = ipaddr.parse(text);
  if (address.kind() === "ipv4") return address.range() === "unicast" && text !== AZURE_WIRE_SERVER;
  // On an IPv6-only network every IPv4 site has such an address, which ends in its real one.
  if (address.match(NAT64)) return isPublic(address.toByteArray().slice(-4).join("."));
  return address.match(GLOBAL_UNICAST) && address.range() === "unicast";
}

/** Without the brackets of an IPv6 address. */
export function hostOf(url: URL): string {
  return url.hostname.replace(/^\[|\]$/g, "");
}

function enforce(hop: Hop): void {
  const verdict = networkVerdict(hop);
  if (verdict === "resolve" || verdict === "connect") return;
  throw new Refusal(`${REASONS[verdict]}. Use another source, or continue without it.`, {
    rule: "network",
    hop,
  });
}

/** A DNS lookup cannot be cancelled, so on abort its result is ignored. */
function lookUp(host: string, { dialer, signal }: NetworkGuard): Promise<string[]> {
  signal.throwIfAborted();
  return new Promise((resolve, reject) => {
    signal.addEventListener("abort", () => reject(signal.reason), { once: true });
    dialer.resolve(host).then(resolve, reject);
  });
}

/** The only addresses that a request for this URL may go to. One that is not public refuses them all. */
export async function checkedAddresses(url: URL, guard: NetworkGuard): Promise<string[]> {
  const layers = guard.network.map((layer) => matchOf(layer, url));
  enforce({ layers, address: "unresolved" });
  const host = hostOf(url);
  const addresses = isIP(host) ? [host] : await lookUp(host, guard);
  enforce({ layers, address: addresses.every(isPublic) ? "public" : "private" });
  return addresses;
}
