import { request } from "node:http";
import { Readable } from "node:stream";
import type { ApiCall } from "./client.ts";

export function socketCall(socketPath: string): ApiCall {
  return (method, route, body) =>
    new Promise((resolve, reject) => {
      const headers = { "content-type": "application/json" };
      request({ socketPath, method, path: `/api/v1${route}`, headers, agent: false }, (reply) => {
        const status = reply.statusCode ?? 500;
        if (status === 204) reply.resume();
        resolve(new Response(status === 204 ? null : (Readable.toWeb(reply) as ReadableStream), { status }));
      })
        .on("error", reject)
        .end(JSON.stringify(body));
    });
}
