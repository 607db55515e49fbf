// Which proxy, if any, the environment names for a URL.
import { badInput } from "../../../base/errors.ts";
import type { Environment } from "../../../core/provider.ts";
import { parseHttpUrl } from "../endpoint.ts";

/** An entry of NO_PROXY: "*", or a host or domain with an optional port. */
function exempts(entry: string, url: URL): boolean {
  if (entry === "*" || `[${entry}]` === url.hostname) return true;
  const [, domain, port] = /^\*?\.?(.+?)(?::(\d+))?$/.exec(entry) ?? [];
  if (domain === undefined) return false;
  const urlPort = url.port || (url.protocol === "https:" ? "443" : "80");
  if (port !== undefined && port !== urlPort) return false;
  return url.hostname === domain || url.hostname.endsWith(`.${domain}`);
}

export function proxyFor(url: URL, env: Environment): URL | null {
  const exemptions = (env.no_proxy || env.NO_PROXY || "").toLowerCase().split(/[\s,]+/);
  if (exemptions.some((entry) => exempts(entry, url))) return null;

  const name = url.protocol === "https:" ? "https_proxy" : "http_proxy";
  const variable = env[name]?.trim() ? name : name.toUpperCase();
  const value = env[variable]?.trim();
  if (!value) return null;

  const proxy = parseHttpUrl(value.includes("://") ? value : `http://${value}`);
  if (proxy === null) {
    throw badInput(`${variable} is not an http or https URL: correct it, or add ${url.hostname} to NO_PROXY`);
  }
  return proxy;
}
