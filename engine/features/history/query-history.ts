import * as z from "zod";
import { specOf, type Tool, validated, type WorkContext } from "../../core/tool.ts";
import { HISTORY_TOOL, type History } from "./history.ts";

const MATCHES_PER_PAGE = 10;

/** Models copy a reference such as "#123" with or without its quotes. */
const EVENT_REFERENCE = /^\s*"?#(\d{1,15})"?\s*$/;

export interface HistoryServices {
  readonly history: History;
}

const Input = z.object({ query: z.string().min(1).max(1000), offset: z.int().min(0).optional() });

async function recall(
  sequence: number,
  offset: number,
  context: WorkContext & HistoryServices,
): Promise<void> {
  const recalled = await context.history.recall(sequence, context.signal);
  if (recalled === null) {
    throw new Error(
      `#${sequence} is no message or result of this conversation. Search with words instead, or leave out the # to search for the number.`,
    );
  }
  const { text, images } = recalled;
  if (offset > 0 && offset >= text.length)
    throw new Error(`#${sequence} ends at offset ${text.length}. Give a smaller one.`);

  const { pageOfText } = await import("./pages.ts");
  context.output(pageOfText(text, offset, context.limits));
  if (offset === 0) for (const image of images) context.image(image);
}

async function search(query: string, offset: number, context: WorkContext & HistoryServices): Promise<void> {
  const found = await context.history.search({ query, offset, limit: MATCHES_PER_PAGE }, context.signal);
  const { pageOfMatches } = await import("./pages.ts");
  context.output(pageOfMatches(found, offset, context.limits));
}

export const queryHistory: Tool<HistoryServices> = {
  spec: specOf(
    HISTORY_TOOL,
    'Search all of this conversation by words, including what was left out to save room. The query "#123" gives that item whole. offset continues either.',
    Input,
  ),
  traits: {
    name: HISTORY_TOOL,
    replay: "safe",
    readOnly: true,
    detaches: false,
    truncation: { bytes: null, lines: null, keep: "head" },
  },

  async run(input, context) {
    const { query, offset = 0 } = await validated(Input, input);
    const reference = EVENT_REFERENCE.exec(query);
    await (reference ? recall(Number(reference[1]), offset, context) : search(query, offset, context));
    return null;
  },
};
