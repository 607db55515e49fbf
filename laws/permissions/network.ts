import * as z from "zod";
import { Count } from "../../model/common/count.ts";
import {
  Hop,
  HostLabels,
  HostPattern,
  hostMatches,
  NetworkMatch,
  networkVerdict,
} from "../../model/permissions/network.ts";
import { law } from "../law.ts";

const Policy = z.array(NetworkMatch);

const reaches = (layers: NetworkMatch[]): boolean =>
  networkVerdict({ layers, address: "public" }) === "connect";

export const merged_network_allows_nothing_forbidden = law({
  says: "a merged policy allows no URL that one of its layers, alone, forbids",
  forAll: { layers: Policy },
  given: ({ layers }) => layers.some((layer) => !reaches([layer])),
  holds: ({ layers }) => !reaches(layers),
});

export const merged_network_allows_what_all_allow = law({
  says: "a merged policy allows a public URL that each of its layers, alone, allows",
  forAll: { layers: Policy },
  given: ({ layers }) => layers.every((layer) => reaches([layer])),
  holds: ({ layers }) => reaches(layers),
});

export const network_layer_allows_what_it_lists = law({
  says: "a layer that does not block a URL allows it exactly when it lists it, or has no allow list",
  restates: true,
  forAll: { layer: NetworkMatch },
  given: ({ layer }) => !layer.blocked,
  holds: ({ layer }) =>
    networkVerdict({ layers: [layer], address: "public" }) ===
    (layer.allowed || !layer.hasAllowList ? "connect" : "url_not_allowed"),
});

export const blocked_url_wins = law({
  says: "a URL that any layer blocks is refused as blocked, whatever allows it",
  restates: true,
  forAll: { hop: Hop },
  given: ({ hop }) => hop.layers.some((layer) => layer.blocked),
  holds: ({ hop }) => networkVerdict(hop) === "url_blocked",
});

export const private_address_is_never_reached = law({
  says: "under any policy, web_fetch connects only to an address that was found to be public",
  forAll: { hop: Hop },
  given: ({ hop }) => hop.address !== "public",
  holds: ({ hop }) => networkVerdict(hop) !== "connect",
});

export const private_address_is_named_as_the_cause = law({
  says: "an allowed URL at a private address is refused for its address",
  restates: true,
  forAll: { layers: Policy },
  given: ({ layers }) => reaches(layers),
  holds: ({ layers }) => networkVerdict({ layers, address: "private" }) === "private_address",
});

export const only_allowed_hosts_are_looked_up = law({
  says: "a host is looked up exactly when the policy allows its URL",
  forAll: { layers: Policy },
  holds: ({ layers }) =>
    (networkVerdict({ layers, address: "unresolved" }) === "resolve") === reaches(layers),
});

export const host_pattern_matches_its_own_host = law({
  says: "a pattern, exact or wildcard, matches the host that it names",
  forAll: { pattern: HostPattern },
  holds: ({ pattern }) => hostMatches(pattern, pattern.labels),
});

export const only_wildcards_match_subdomains = law({
  says: "a subdomain, at any depth, is matched by a wildcard and not by an exact pattern",
  forAll: { pattern: HostPattern, subdomain: HostLabels },
  given: ({ subdomain }) => subdomain.length > 0,
  holds: ({ pattern, subdomain }) =>
    hostMatches(pattern, [...pattern.labels, ...subdomain]) === pattern.withSubdomains,
});

export const host_pattern_matches_no_other_domain = law({
  says: "a host that lacks one of a pattern's labels, in its place from the right, is not matched",
  restates: true,
  forAll: { pattern: HostPattern, host: HostLabels, place: Count },
  given: ({ pattern, host, place }) => place < pattern.labels.length && host[place] !== pattern.labels[place],
  holds: ({ pattern, host }) => !hostMatches(pattern, host),
});
