// DNS and TCP for a fetch, which tests replace. No proxy is used: it would choose the address itself.
import { lookup } from "node:dns/promises";
import { connect, type Socket } from "node:net";

export interface Dialer {
  resolve(host: string): Promise<string[]>;
  /** Starts a TCP connection to an IP address. */
  dial(address: string, port: number): Socket;
  /** The certificates to trust, in place of Node's. */
  caCertificates?: Buffer;
}

export const SYSTEM_DIALER: Dialer = {
  resolve: async (host) => (await lookup(host, { all: true })).map(({ address }) => address),
  dial: (address, port) => connect({ host: address, port }),
};
