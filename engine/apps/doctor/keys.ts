// The variables that say where requests go. No value is shown, and no request is made.
import { SHORTEST_API_KEY, tcpVerdict } from "../../../model/hosting/access.ts";
import { resolveEndpoint, type Service } from "../../adapters/providers/endpoint.ts";
import { proxyFor } from "../../adapters/providers/http/proxy.ts";
import { ANTHROPIC, OPENAI } from "../../adapters/providers/services.ts";
import { messageOf } from "../../base/errors.ts";
import { broken, type CheckResult, note, ok } from "./result.ts";

const LOOPBACK = /^(localhost|127\.\d+\.\d+\.\d+|\[::1\])$/;

function* checkService(service: Service, prefix: string, env: NodeJS.ProcessEnv): Generator<CheckResult> {
  const { keyVariable, urlVariable } = service;
  try {
    const endpoint = resolveEndpoint({ ...service, keyRequired: false }, "", env);
    const { url, extraHeaders } = endpoint;
    const key = endpoint.key ?? extraHeaders.authorization ?? null;
    const route = proxyFor(url, env) === null ? "" : ", and requests go through a proxy";
    yield key === null
      ? note(`${keyVariable} is not set`, `set it to your API key, if you want ${prefix}/ models`)
      : ok(endpoint.key === null ? `a token stands in for ${keyVariable}` : `${keyVariable} is set`);
    if (key !== null && url.protocol === "http:" && !LOOPBACK.test(url.hostname))
      yield note(`${urlVariable} sends the key to another host unencrypted`, "use an https URL");
    else if (env[urlVariable]?.trim()) yield ok(`${urlVariable} is set${route}`);
    else if (key !== null) yield ok(`${urlVariable} is not set, so the provider's own is used${route}`);
  } catch (error) {
    const [cause = "", ...fix] = messageOf(error).split(": ");
    yield broken(cause, fix.join(": "));
  }
}

export function* checkKeys(env: NodeJS.ProcessEnv): Generator<CheckResult> {
  yield* checkService(ANTHROPIC, "anthropic", env);
  yield* checkService(OPENAI, "openai", env);

  const key = env.LAWFUL_API_KEY?.trim() ?? "";
  if (key === "") return;
  const request = { hasPort: true, keyLength: key.length, keyIsPrintable: /^[\x21-\x7e]*$/.test(key) };
  yield tcpVerdict(request) === "listen"
    ? ok("LAWFUL_API_KEY is set")
    : broken(
        `LAWFUL_API_KEY is not ${SHORTEST_API_KEY} or more printable ASCII characters, so "serve --port" will not start`,
        'set it to the output of "openssl rand -hex 32"',
      );
}
