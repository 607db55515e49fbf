// Messages to the model about its kernel. A cause completes a sentence such as "The kernel …".
import type { FrameRefusal, ProtocolFault } from "../../../model/python/frames.ts";
import { clip, oneLine } from "../../base/text.ts";

const MAX_NAMES_LENGTH = 1200;

const FAULTS: Record<ProtocolFault, string> = {
  not_utf8: "is not UTF-8",
  not_protocol: "is not a protocol message",
  oversized: "is over 32 MiB",
};

const REFUSALS: Record<FrameRefusal, string> = {
  duplicate: "its id was used before",
  too_large: "it is over 32 MiB",
  no_type: "it has no type",
  unserved: "the host serves no request of its type",
};

export const SESSION_CLOSED = "Nothing was run, as the session has closed.";

export const DROPPED_OUTPUT = "A piece of the kernel's output was dropped, as it is over 32 MiB.";

export function describeFault(fault: ProtocolFault): string {
  return `was killed for a protocol fault (${fault}): it sent the host a line that ${FAULTS[fault]}`;
}

export function describeRefusal(refusal: FrameRefusal): string {
  return `A request from the kernel was refused (${refusal}), as ${REFUSALS[refusal]}. Nothing was done for it.`;
}

export function describeExit(code: number | null, signal: string | null): string {
  return signal === null ? `exited with code ${code}` : `was killed by ${signal}`;
}

function listOf(names: readonly string[]): string {
  const list = oneLine(names.join(", "));
  return list.length <= MAX_NAMES_LENGTH ? list : `${clip(list, MAX_NAMES_LENGTH)} (${names.length} in all)`;
}

interface NewKernel {
  /** Why the previous kernel ended, if that was in this process. */
  cause: string | null;
  /** Why the snapshot was not restored, if there is one. */
  problem: string | null;
  /** How many cells the snapshot covers, and how many came before the current one. */
  cellsSaved: number | null;
  cellsBefore: number;
  restored: readonly string[];
  lost: readonly string[];
  /** The project's modules that were not imported, and the names that need them. */
  deferred: { modules: readonly string[]; names: readonly string[] };
}

export function describeRestored(names: readonly string[]): string {
  return `Restored: ${listOf(names)}.`;
}

function describeDeferred({ modules, names }: NewKernel["deferred"]): string | null {
  if (modules.length === 0) return null;
  const advice = `The project's modules are not imported for you, since that runs their code. Import again, if you need them: ${listOf(modules)}.`;
  if (names.length === 0) return advice;
  return `${advice} These names are missing until the cell that does so has ended: ${listOf(names)}.`;
}

function describeSnapshot({ problem, cellsSaved, cellsBefore }: NewKernel): string | null {
  const gone = "so the names of all earlier cells are gone";
  if (problem !== null) return `The snapshot was not restored, as ${problem}, ${gone}.`;
  if (cellsSaved === null) return `There is no snapshot, ${gone}.`;
  if (cellsSaved >= cellsBefore) return null;
  return `The snapshot is from after cell ${cellsSaved} of ${cellsBefore}: what later cells defined or changed is gone.`;
}

export function describeNewKernel(newKernel: NewKernel): string {
  const { cause, restored, lost } = newKernel;
  const sentences = [
    cause === null ? "This is a new kernel." : `This is a new kernel, as the last one ${cause}.`,
    describeSnapshot(newKernel),
    describeDeferred(newKernel.deferred),
    restored.length > 0 && describeRestored(restored),
    lost.length > 0 && `Lost: ${listOf(lost)}.`,
  ];
  return sentences.filter(Boolean).join(" ");
}
