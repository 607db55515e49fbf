// The `dyn` tool lists and calls tools that may come and go, so that a session's own tool list never changes.

import * as z from "zod";
import { specOf, type Tool, validated, type WorkContext } from "../../core/tool.ts";
import { checkArgumentsHoldNoMask } from "../calls/mask-guard.ts";
import { MAX_NAME_LENGTH, PRINTABLE, prefixIn, type ToolSource } from "../calls/tool-source.ts";
import { formatListing, listSources, unknownToolMessage } from "./dyn-listing.ts";

/** The source of the kernel's functions. */
export const REMOTE = "remote";

const DESCRIPTION =
  "List or call further tools, such as those of MCP servers. With no name, lists them with their input " +
  'schemas. A name of "SERVER/" or "SERVER/PREFIX*" lists only those. "SERVER/TOOL" calls that tool.';

export interface DynServices {
  readonly sources: ReadonlyMap<string, ToolSource>;
}

type DynContext = WorkContext & DynServices;

const Fields = z.strictObject({
  name: z
    .string()
    .refine((name) => name.length <= MAX_NAME_LENGTH && PRINTABLE.test(name), "is not the name of any tool")
    .nullish(),
  arguments: z.record(z.string(), z.unknown()).nullish(),
});

const Input = Fields.transform((given) => ({ name: given.name ?? "", input: given.arguments ?? {} })).refine(
  ({ name, input }) => prefixIn(name) === null || Object.keys(input).length === 0,
  "they need the name of one tool, as SERVER/TOOL",
);

/** Other calls may wait for the same server, so a stop ends this call's wait and not the work. */
function unlessStopped<Result>(work: Promise<Result>, { signal }: WorkContext): Promise<Result> {
  return new Promise((resolve, reject) => {
    const stop = (): void => reject(new Error("The call was stopped before any tool was run."));
    if (signal.aborted) stop();
    signal.addEventListener("abort", stop);
    work.then(resolve, reject).finally(() => signal.removeEventListener("abort", stop));
  });
}

function listedSources({ sources }: DynContext): [string, ToolSource][] {
  return [...sources].filter(([, source]) => source.isListed?.() ?? true);
}

async function list(prefix: string, context: DynContext): Promise<void> {
  const mayMatch = (name: string): boolean => `${name}/`.startsWith(prefix) || prefix.startsWith(`${name}/`);
  const shown = listedSources(context);
  const sources = shown.filter(([name]) => mayMatch(name));
  if (sources.length === 0 && prefix !== "") {
    const names =
      shown
        .map(([name]) => name)
        .sort()
        .join(", ") || "none";
    throw new Error(`No server matches ${JSON.stringify(prefix)}. The servers are: ${names}.`);
  }
  const listing = await unlessStopped(listSources(sources), context);
  context.output(formatListing(listing, prefix, context.limits.bytes));
}

async function call(name: string, input: Record<string, unknown>, context: DynContext): Promise<void> {
  const [, server = "", tool = ""] = /^([^/]+)\/(.+)$/s.exec(name) ?? [];
  await checkArgumentsHoldNoMask(input, context);
  const source = context.sources.get(server);
  const run = source && (await unlessStopped(source.find(tool), context));
  if (run) return run(input, context);

  const shown = listedSources(context);
  const named = shown.filter(([other]) => other === server);
  const sources = named.length > 0 ? named : shown;
  throw new Error(unknownToolMessage(name, await unlessStopped(listSources(sources), context)));
}

export const dyn: Tool<DynServices> = {
  spec: specOf("dyn", DESCRIPTION, Fields),
  traits: {
    name: "dyn",
    replay: "unsafe",
    readOnly: false,
    detaches: true,
    truncation: { bytes: null, lines: null, keep: "head" },
  },
  printsToTerminal: "maybe",

  /** Invalid arguments have no target, as `run` refuses them by the same schema. */
  intent(given) {
    const name = Input.safeParse(given).data?.name ?? "";
    const target = prefixIn(name) === null ? name : null;
    const bounded = target?.startsWith(`${REMOTE}/`) && ({ bounded: true } as const);
    return { kind: "run", narrowTo: null, target, ...bounded };
  },

  async run(given, context) {
    const { name, input } = await validated(Input, given);
    const prefix = prefixIn(name);
    await (prefix === null ? call(name, input, context) : list(prefix, context));
    return null;
  },
};
