// The keys that open TCP.
import { hash, timingSafeEqual } from "node:crypto";
import { SHORTEST_API_KEY, tcpVerdict } from "../../../../model/hosting/access.ts";
import { badInput } from "../../../base/errors.ts";

export interface Tcp {
  host: string;
  port: number;
  key: string;
  /** Without one, nobody can approve over TCP. */
  approvalKey?: string | undefined;
}

function verdictOn(key: string, hasPort: boolean): ReturnType<typeof tcpVerdict> {
  return tcpVerdict({ hasPort, keyLength: key.length, keyIsPrintable: /^[!-~]*$/.test(key) });
}

function approvalKeyOf(env: NodeJS.ProcessEnv, apiKey: string): string | undefined {
  const key = env.LAWFUL_APPROVAL_KEY?.trim() || undefined;
  if (key === undefined || (key !== apiKey && verdictOn(key, true) === "listen")) return key;
  throw badInput(
    `LAWFUL_APPROVAL_KEY must differ from LAWFUL_API_KEY, and have at least ${SHORTEST_API_KEY} printable ASCII characters without spaces; "openssl rand -hex 32" makes one`,
  );
}

/** Null if TCP stays off. */
export function tcpOf(
  { port, host }: { port?: number | undefined; host?: string | undefined },
  env: NodeJS.ProcessEnv,
): Tcp | null {
  const key = env.LAWFUL_API_KEY?.trim() ?? "";
  const verdict = verdictOn(key, port !== undefined);
  if (verdict === "needs_key")
    throw badInput(
      `--port needs LAWFUL_API_KEY, of at least ${SHORTEST_API_KEY} printable ASCII characters without spaces; "openssl rand -hex 32" makes one`,
    );
  if (verdict === "off" && host !== undefined)
    throw badInput("--host has no effect without --port; give both");
  // Node takes an empty host for every interface.
  if (host?.trim() === "") throw badInput("--host is empty; give an address, or leave it out for 127.0.0.1");
  return verdict === "off"
    ? null
    : { host: host ?? "127.0.0.1", port: port ?? 0, key, approvalKey: approvalKeyOf(env, key) };
}

/** Digests are compared, so the time tells neither the key's length nor how much of it was right. */
export function keyCheck(key: string): (authorization: string | undefined) => boolean {
  const digestOf = (text: string): Buffer => hash("sha256", text, "buffer");
  const expected = digestOf(key);
  return (authorization = "") => timingSafeEqual(digestOf(authorization.replace(/^Bearer +/i, "")), expected);
}
