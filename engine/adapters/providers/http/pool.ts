// Kept-alive connections to one server. TLS and the proxy agents are loaded only where they are used.
import { setMaxListeners } from "node:events";
import http from "node:http";
import { urlToHttpOptions } from "node:url";

export interface Pool {
  post(headers: http.OutgoingHttpHeaders): http.ClientRequest;
  destroy(): void;
}

const AGENT_OPTIONS = {
  keepAlive: true,
  // Node gives each address of a host 250 ms, which a distant server cannot meet.
  autoSelectFamilyAttemptTimeout: 2500,
};

async function proxyAgent(url: URL, proxy: URL, signal: AbortSignal): Promise<http.Agent> {
  // An agent cannot destroy a socket that still waits for its proxy, but the signal can.
  setMaxListeners(0, signal);
  const options = { ...AGENT_OPTIONS, signal };
  if (url.protocol === "https:") {
    const { HttpsProxyAgent } = await import("https-proxy-agent");
    return new HttpsProxyAgent(proxy, options);
  }
  const { HttpProxyAgent } = await import("http-proxy-agent");
  return new HttpProxyAgent(proxy, options);
}

export async function openPool(url: URL, proxy: URL | null): Promise<Pool> {
  const client = url.protocol === "https:" ? await import("node:https") : http;
  const closing = new AbortController();
  const agent = proxy ? await proxyAgent(url, proxy, closing.signal) : new client.Agent(AGENT_OPTIONS);
  const target = { ...urlToHttpOptions(url), method: "POST", agent };
  return {
    post: (headers) => client.request({ ...target, headers }),
    destroy() {
      agent.destroy();
      closing.abort();
    },
  };
}
