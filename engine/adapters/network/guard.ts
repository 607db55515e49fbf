// Takes one URL through the network rule.
import { isIP } from "node:net";
import { type Hop, type NetworkRefusal, networkVerdict } from "../../../model/permissions/network.ts";
import type { NetworkLayer } from "../../base/settings/network.ts";
import { Refusal } from "../../core/tool.ts";
import { isPublic } from "./address.ts";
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

/** Without the brackets of an IPv6 address. */
export function hostOf(url: URL): string {
  return url.hostname.replace(/^\[|\]$/g, "");
}

function enforce(hop: Hop): void {
  const verdict = networkVerdict(hop);
  if (verdict === "resolve" || verdict === "connect") return;
  throw new Refusal(`${REASONS[verdict]}. Use another source, or go on without it.`, {
    rule: "network",
    hop,
  });
}

/** A lookup cannot be cancelled, so it is left behind. */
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
