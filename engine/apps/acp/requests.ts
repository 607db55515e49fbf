// What an editor sends, in the engine's terms: a prompt's blocks, and its MCP servers.
import { fileURLToPath } from "node:url";
import type { ContentBlock, McpServer } from "@agentclientprotocol/sdk";
import { badInput } from "../../base/errors.ts";
import type { McpServers } from "../../base/settings/mcp.ts";
import { fenced } from "./calls.ts";

export interface Prompt {
  text: string;
  images: Buffer[];
}

/** A path is what the model's tools take. An editor names a selection in the fragment, as in `#L3:9`. */
function nameOf(uri: string): string {
  try {
    return fileURLToPath(uri) + new URL(uri).hash;
  } catch {
    return uri;
  }
}

/** A resource is named where it stands in the sentence, and its content follows the whole prompt. */
export function promptOf(blocks: readonly ContentBlock[]): Prompt {
  const [words, attached, images]: [string[], string[], Buffer[]] = [[], [], []];
  for (const [index, block] of blocks.entries()) {
    if (block.type === "audio") throw badInput("a prompt cannot hold audio; send text");
    if (block.type === "image") images.push(Buffer.from(block.data, "base64"));
    if (block.type === "text")
      words.push(blocks[index - 1]?.type === "text" ? `\n${block.text}` : block.text);
    if (block.type === "resource_link") words.push(`[${nameOf(block.uri)}]`);
    if (block.type !== "resource") continue;
    const { resource } = block;
    const name = nameOf(resource.uri);
    words.push(`[${name}]`);
    if ("text" in resource) attached.push(`${name}, as the editor has it:\n${fenced(resource.text)}`);
    else if (/^image\/(png|jpe?g|gif|webp)$/i.test(resource.mimeType ?? ""))
      images.push(Buffer.from(resource.blob, "base64"));
    else
      attached.push(`${name} is binary (${resource.mimeType ?? "of no stated type"}), so it is not shown.`);
  }
  const text = [words.join(""), ...attached].join("\n\n");
  return { text: text.trim() === "" && images.length > 0 ? "See the attached image." : text, images };
}

/** The editor has filled in its own variables, so what is left is text. */
function literal(text: string): string {
  return text.replaceAll("${", () => "$${");
}

function byName(pairs: readonly { name: string; value: string }[]): Record<string, string> {
  return Object.fromEntries(pairs.map(({ name, value }) => [name, literal(value)]));
}

/** An editor allows names that `dyn` cannot address. */
export function serversOf(servers: readonly McpServer[], warn: (message: string) => void): McpServers {
  const named = new Map<string, McpServers[string]>();
  for (const server of servers) {
    const plain = server.name
      .replace(/[/*\p{C}]|^$/gu, "-")
      .slice(0, 60)
      .toWellFormed();
    let name = plain;
    for (let count = 2; name === "remote" || named.has(name); count++) name = `${plain}-${count}`;
    if ("command" in server)
      named.set(name, {
        command: literal(server.command),
        args: server.args.map(literal),
        env: byName(server.env),
      });
    else if (server.type === "http")
      named.set(name, { url: literal(server.url), headers: byName(server.headers) });
    else warn(`the MCP server ${name} is left out: it uses the older SSE transport`);
  }
  return Object.fromEntries(named);
}
