// Whether an IP address belongs to the public internet.
import { isIP } from "node:net";
import ipaddr from "ipaddr.js";

/** Azure's platform service. The other clouds' metadata addresses lie in special ranges. */
const AZURE_WIRE_SERVER = "168.63.129.16";
const GLOBAL_UNICAST = ipaddr.IPv6.parseCIDR("2000::/3");
const NAT64 = ipaddr.IPv6.parseCIDR("64:ff9b::/96");

/** Whatever is special in any way, or is no address, is not public. */
export function isPublic(text: string): boolean {
  if (isIP(text) === 0 || !ipaddr.isValid(text)) return false;
  const address = ipaddr.parse(text);
  if (address.kind() === "ipv4") return address.range() === "unicast" && text !== AZURE_WIRE_SERVER;
  // On an IPv6-only network every IPv4 site has such an address, which ends in its real one.
  if (address.match(NAT64)) return isPublic(address.toByteArray().slice(-4).join("."));
  return address.match(GLOBAL_UNICAST) && address.range() === "unicast";
}
