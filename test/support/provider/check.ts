// What strict providers refuse in any wire format. It shares no code with the engine's encoders.
import { READERS } from "./formats.ts";
import { type Conversation, demand, type Format, type Step, sign } from "./request.ts";

function parseStrictly(json: string): unknown {
  return JSON.parse(json, (key, value) => {
    for (const text of typeof value === "string" ? [key, value] : [key]) {
      demand(text.isWellFormed(), "ill-formed string");
      demand(!text.includes("\0"), "NUL in a string");
    }
    return value;
  });
}

function checkArguments(json: string): void {
  try {
    parseStrictly(json);
    demand(json.trimStart().startsWith("{"), "not an object");
  } catch (error) {
    throw new Error(`invalid arguments ${json.slice(0, 80)}: ${error}`);
  }
}

function checkPairing(steps: Step[]): void {
  const seen = new Set<string>();
  const waiting = new Set<string>();
  let answering = false;
  for (const step of steps) {
    if (step.kind === "result") {
      demand(waiting.delete(step.id), `result without a call: ${step.id}`);
      answering = waiting.size > 0;
      continue;
    }
    const interrupts = answering || (step.kind === "user" && waiting.size > 0);
    demand(!interrupts, `call without a result: ${[...waiting]}`);
    if (step.kind === "call") {
      demand(!seen.has(step.id), `duplicate call id: ${step.id}`);
      seen.add(step.id);
      waiting.add(step.id);
    }
  }
  demand(waiting.size === 0, `call without a result: ${[...waiting]}`);
}

function checkContent({ model, steps }: Conversation): void {
  for (const [position, step] of steps.entries()) {
    if (step.kind === "call") {
      checkArguments(step.arguments);
    } else if (step.kind === "thinking") {
      demand(step.signature === sign(model, step.text), "altered or foreign thinking");
      const next = steps[position + 1]?.kind;
      demand(
        next === "assistant" || next === "call" || next === "thinking",
        "thinking that leads to nothing",
      );
    } else {
      demand(step.text.trim() !== "", `blank ${step.kind} text`);
    }
  }
}

/** Throws the first violation. */
export function checkRequest(format: Format, raw: string): Conversation {
  const conversation = READERS[format](parseStrictly(raw));
  checkPairing(conversation.steps);
  checkContent(conversation);
  const last = conversation.steps.at(-1)?.kind;
  demand(last === "user" || last === "result", "the conversation does not end on the user's side");
  demand(new Set(conversation.tools).size === conversation.tools.length, "duplicate tool name");
  return conversation;
}
