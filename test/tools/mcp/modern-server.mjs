// A server of the official SDK that speaks only revision 2026-07-28. Run as a program, it serves stdio.
import { once } from "node:events";
import { McpServer } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import * as z from "zod";

const text = (text) => ({ content: [{ type: "text", text }] });

export function modernServer(log = () => {}) {
  const server = new McpServer({ name: "atlas", version: "1" }, { instructions: "Name regions in full." });
  const region = z.string().meta({ "x-mcp-header": "Region" });
  server.registerTool("größe", { inputSchema: z.object({ region }) }, ({ region }) =>
    text(`large: ${region}`),
  );
  const list = z.array(z.string()).meta({ "x-mcp-header": "List" });
  server.registerTool("unsendable", { inputSchema: z.object({ list }) }, () => text("reached"));
  server.registerTool("hang", {}, async ({ mcpReq }) => {
    log("called");
    await once(mcpReq.signal, "abort");
    log("cancelled");
    return text("late");
  });
  return server;
}

if (process.argv[1] === import.meta.filename) serveStdio(() => modernServer(), { legacy: "reject" });
