import * as z from "zod";
import type { NetworkLayer } from "../../base/settings/network.ts";
import { specOf, type Tool, validated } from "../../core/tool.ts";

const Input = z.object({ url: z.string().min(1) });

export interface WebServices {
  readonly network: readonly NetworkLayer[];
}

export const webFetch: Tool<WebServices> = {
  spec: specOf("web_fetch", "Fetch a public URL. HTML comes as Markdown.", Input),
  traits: {
    name: "web_fetch",
    replay: "safe",
    readOnly: true,
    detaches: false,
    truncation: { bytes: null, lines: null, keep: "head" },
  },

  async run(input, context) {
    const { url } = await validated(Input, input);
    const [{ fetchPage }, { SYSTEM_DIALER }] = await Promise.all([
      import("./page.ts"),
      import("../../adapters/network/dialer.ts"),
    ]);
    await fetchPage(url, context, SYSTEM_DIALER);
    return null;
  },
};
