// Collects a server's tools page by page. Each is parsed separately, so a malformed one does not hide the others.
import * as z from "zod";
import { counted } from "../../base/text.ts";
import type { Catalog, DynamicTool } from "../calls/tool-source.ts";
import { isCallable } from "../calls/tool-source.ts";
import { MAX_MESSAGE_BYTES, MAX_PAGES, MAX_TOOLS } from "./limits.ts";

const Page = z.object({ tools: z.array(z.unknown()), nextCursor: z.string().catch("") });

const ListedTool = z.object({
  name: z.string(),
  description: z.string().catch(""),
  inputSchema: z.record(z.string(), z.unknown()).nullable().catch(null),
});

/** Null if it is nested too deeply to be serialized. */
function sizeOf(tool: DynamicTool): number | null {
  try {
    return Buffer.byteLength(JSON.stringify(tool));
  } catch {
    return null;
  }
}

export async function collectCatalog(
  server: string,
  fetchPage: (cursor: string | undefined) => Promise<unknown>,
  isUsable: (tool: DynamicTool) => boolean,
): Promise<Catalog> {
  const tools = new Map<string, DynamicTool>();
  const cursors = new Set<string>();
  let [bytes, malformed] = [0, 0];
  const catalog = (...notes: string[]): Catalog => {
    if (malformed > 0) notes.push(`${counted(malformed, "malformed tool")} left out`);
    return { tools: [...tools.values()], notes };
  };

  for (let cursor: string | undefined; ; ) {
    const page = Page.safeParse(await fetchPage(cursor)).data;
    if (page === undefined) throw new Error("its answer holds no list of tools");

    for (const listed of page.tools) {
      const tool = ListedTool.safeParse(listed).data;
      const size = tool && isCallable(`${server}/${tool.name}`) ? sizeOf(tool) : null;
      if (tool === undefined || size === null || !isUsable(tool)) {
        malformed++;
      } else if (!tools.has(tool.name)) {
        bytes += size;
        if (tools.size === MAX_TOOLS || bytes > MAX_MESSAGE_BYTES)
          return catalog("its list is too long, and was cut");
        tools.set(tool.name, tool);
      }
    }

    cursor = page.nextCursor;
    if (cursor === "") return catalog();
    if (cursors.has(cursor)) return catalog("its pages go round in a circle, so it may have more");
    if (cursors.add(cursor).size === MAX_PAGES) return catalog(`only its first ${MAX_PAGES} pages were read`);
  }
}
