// The search renames ids, and finds them in a law's memory only where a text starts with one. A law that cuts an id up
// or embeds it would compare a renamed id with one that is not. So each question is asked again with other ids.
import type { TraceEvent } from "../../laws/trace-law.ts";
import type { Label } from "./labels.ts";
import { Undecidable } from "./memories.ts";
import { respelled } from "./renaming.ts";

/** `answer` is what `ask` gave for this memory and the label's own events, and is plain JSON. */
export function checkIgnoresSpelling<Memory>(
  label: Label,
  memory: Memory,
  answer: unknown,
  ask: (memory: Memory, events: readonly TraceEvent[]) => unknown,
): void {
  const [otherMemory, otherEvents] = [respelled(memory), label.respelledViews];
  if (otherMemory === memory && otherEvents === label.views) return;
  if (JSON.stringify(ask(otherMemory, otherEvents)) === JSON.stringify(respelled(answer))) return;
  throw new Undecidable(
    "it depends on how an id is spelled, or on state outside its memory. Keep each id whole, as a value or a key of its own, and only compare ids for equality",
  );
}
