// Tools that a client of the server runs. A call waits here until the client sends its result.

import { NO_OWN_TRUNCATION } from "../../../model/output/truncation.ts";
import { type Feature, withServices } from "../../core/feature.ts";
import type { ToolSpec } from "../../core/provider.ts";
import type { Tool, Toolbox, WorkContext } from "../../core/tool.ts";

export interface ClientResult {
  output: string;
  /** Null if the call succeeded. */
  error: string | null;
}

export class PendingClientCalls {
  readonly #waiting = new Map<string, (result: ClientResult) => void>();
  readonly #waitMs: number | null;

  /** `waitMs` is only for the message, as the rules end the wait. It is null where no client can reach the session. */
  constructor(waitMs: number | null) {
    this.#waitMs = waitMs;
  }

  resultOf({ callId, signal, waitExpired }: WorkContext): Promise<ClientResult> {
    const waitMs = this.#waitMs;
    if (waitMs === null)
      return Promise.resolve({ output: "", error: "No client is there to run this tool. Use the others." });
    return new Promise((resolve) => {
      const settle = (result: ClientResult): void => {
        this.#waiting.delete(callId);
        resolve(result);
      };
      const giveUp = (error: string): void =>
        settle({ output: "", error: `${error} It may have run the tool.` });
      waitExpired.addEventListener("abort", () => giveUp(`The client sent no result within ${waitMs} ms.`));
      signal.addEventListener("abort", () => giveUp("The client had sent no result."));
      this.#waiting.set(callId, settle);
    });
  }

  /** False if no such call is waiting. */
  answer(callId: string, result: ClientResult): boolean {
    const settle = this.#waiting.get(callId);
    settle?.(result);
    return settle !== undefined;
  }
}

interface ClientServices {
  readonly client: PendingClientCalls;
}

export function clientTool(spec: ToolSpec): Tool<ClientServices> {
  return {
    spec,
    traits: {
      name: spec.name,
      replay: "safe",
      readOnly: true,
      detaches: false,
      truncation: NO_OWN_TRUNCATION,
      byClient: true,
    },
    async run(_, context) {
      const { output, error } = await context.client.resultOf(context);
      context.output(output);
      if (error !== null) throw new Error(error);
      return null;
    },
  };
}

export function clientsFeature(toolbox: Toolbox, client: PendingClientCalls): Feature {
  const tools = [...toolbox.values()].filter(
    (tool): tool is Tool<ClientServices> => tool.traits.byClient === true,
  );
  return { tools: withServices(tools, { client }) };
}
