// Each turn of the session with its own task and outcome.
import type { DataOf } from "../../../model/session/schema/events.ts";
import type { SuiteVerdict } from "../../../model/workspace/verify.ts";
import { clip, oneLine } from "../../base/text.ts";
import { sanitizeForTerminal } from "../../views/terminal.ts";
import {
  describeTestExit,
  FINDINGS,
  findingsByKind,
  VERDICTS,
} from "../../views/transcript/test-run-text.ts";
import { many } from "../explain/amounts.ts";
import { ENDINGS } from "../explain/causes.ts";
import type { EventContext } from "../explain/event-context.ts";
import { listIn } from "../explain/explainer.ts";
import type { EntryNumber, Status, TestRun, TextId, Tone, Turn } from "./data.ts";
import type { SeenEvent } from "./seen-event.ts";
import type { TextTable } from "./string-tables.ts";

const COMMAND_LENGTH = 400;

const EARLY_ENDS = {
  "turn.failed": ["bad", "Failed"],
  "turn.limited": ["warning", "Stopped at a limit"],
  "turn.cancelled": ["warning", "Cancelled"],
} as const;

const TEST_RESULTS: Record<SuiteVerdict, [Tone, string]> = {
  passes: ["good", "Pass"],
  red_already: ["warning", "Still red"],
  lost_tests: ["bad", "Some vanished"],
  fails: ["bad", "Fail"],
  unreadable: ["bad", "Unreadable"],
};

/** A turn while its events are applied. */
interface TurnDraft extends Omit<Turn, "outcome" | "endedAt"> {
  end: Status | null;
  /** While only a person's answer can move it on. */
  waiting?: Status | undefined;
}

/** What one event does to its turn. These are applied last, since a later rewind may cut any of them off. */
type Step = { sequence: number } & ({ starts: TurnDraft } | { apply(turn: TurnDraft): void });

function capitalised(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/** `--verify auto` starts the command by setting npm's variables. */
function commandInShort(command: string): string {
  return sanitizeForTerminal(clip(oneLine(command.replace(/^export PATH=.*?; /, "")), COMMAND_LENGTH));
}

function testRunOf(context: EventContext, data: DataOf<"verify.completed">, place: EntryNumber): TestRun {
  const { verdict, stage } = data;
  const [tone, word] = TEST_RESULTS[verdict];
  const named = data.findings.map((group) => ({ ...group, names: listIn(context, group.names) }));
  return {
    place,
    tone,
    verdict: stage === "before" ? `${word}, at the start` : word,
    text: stage === "before" ? `Before the work, ${VERDICTS[verdict]}` : capitalised(VERDICTS[verdict]),
    command: commandInShort(context.text(data.command) ?? ""),
    exit: describeTestExit(data),
    groups: findingsByKind(verdict, named).map(({ kind, count, names }) => ({
      tone: kind === "already_red" ? "warning" : "bad",
      text: FINDINGS[kind],
      count,
      names: names.map(sanitizeForTerminal),
    })),
  };
}

function abandonedIn({ context, place }: SeenEvent, { abandoned_jobs }: DataOf<"turn.completed">): Status[] {
  if (abandoned_jobs.length === 0) return [];
  const labels = abandoned_jobs.map(({ job_id }) => context.label(job_id)).join("; ");
  const text = `${many(abandoned_jobs.length, "job was", "jobs were")} abandoned: ${labels}`;
  return [{ tone: "warning", text: sanitizeForTerminal(text), place }];
}

function concernIn({ context }: SeenEvent): string | null {
  const { type, data } = context.event;
  if (type === "child.reported" && (data.status === "failed" || data.status === "stalled"))
    return sanitizeForTerminal(
      `A subagent ${data.status}: ${context.label(data.child_id).replace(/^subagent /, "")}`,
    );
  if (type === "child.kept_aside") return "A subagent's unfinished work was kept aside";
  if (type === "child.merged" && (data.error || data.steps.includes("conflict")))
    return "A subagent's work was not merged whole";
  return type === "protected.restored" ? "Protected files were changed" : null;
}

function outdated(tests: TestRun | null): TestRun | null {
  if (tests?.tone !== "good") return tests;
  return {
    ...tests,
    tone: "quiet",
    verdict: "Passed earlier",
    text: `${tests.text}, but files may have changed since`,
  };
}

/** An answer is good only if nothing speaks against it, and what does comes first. */
function finished({ end, waiting, ...draft }: TurnDraft, unfinished: Omit<Status, "place">): Turn {
  // Only an answer waits for the tests to cover the final files.
  const tests = end?.tone === "good" ? draft.tests : outdated(draft.tests);
  const turn = { ...draft, tests, endedAt: end?.place ?? null };
  if (end?.tone !== "good")
    return { ...turn, outcome: end ?? waiting ?? { ...unfinished, place: turn.place } };
  const against = [turn.tests, ...turn.concerns].find(
    (status) => status && status.tone !== "good" && status.tone !== "quiet",
  );
  if (!against) return { ...turn, outcome: end };
  const text = `${against.text.split(": ")[0]}, though the model answered`;
  return { ...turn, outcome: { tone: against.tone, text, place: against.place } };
}

export class TurnList {
  readonly #texts: TextTable;
  readonly #steps: Step[] = [];
  readonly #messages = new Map<string, { place: EntryNumber; text: TextId | undefined }>();

  constructor(texts: TextTable) {
    this.#texts = texts;
  }

  #effectOf(seen: SeenEvent): ((turn: TurnDraft) => void) | null {
    const { context, place } = seen;
    const { type, data } = context.event;
    switch (type) {
      case "verify.completed": {
        const tests = testRunOf(context, data, place);
        return (turn) => Object.assign(turn, { tests });
      }
      case "turn.completed":
      case "turn.failed":
      case "turn.limited":
      case "turn.cancelled": {
        const [tone, text] = type === "turn.completed" ? (["good", "Answered"] as const) : EARLY_ENDS[type];
        const detail = type === "turn.completed" ? undefined : data.detail;
        const ended = {
          end: { tone, text: type === "turn.completed" ? text : `${text}: ${ENDINGS[data.reason]}`, place },
          answer: data.answer.map((ref) => this.#texts.putWhole(ref, context.text(ref))),
          error: detail === undefined ? null : this.#texts.put(detail, context.text(detail)),
        };
        const abandoned = abandonedIn(seen, data);
        return (turn) => Object.assign(turn, ended).concerns.push(...abandoned);
      }
      case "undo.completed":
        return (turn) => {
          turn.tests = outdated(turn.tests);
          turn.concerns.push({ tone: "warning", text: "An undo has changed the files since", place });
        };
      case "turn.blocked":
      case "turn.unblocked": {
        const waiting =
          type === "turn.blocked" ? { tone: "warning", text: "Waiting for an approval", place } : undefined;
        return (turn) => Object.assign(turn, { waiting });
      }
      case "turn.resumed":
        return (turn) => {
          if (turn.end)
            turn.concerns.push({ ...turn.end, tone: "quiet", text: `${turn.end.text}. It was resumed.` });
          Object.assign(turn, { end: null, answer: [], error: null });
        };
      default: {
        const text = concernIn(seen);
        return text === null ? null : (turn) => turn.concerns.push({ tone: "warning", text, place });
      }
    }
  }

  see(seen: SeenEvent): void {
    const { context, entry, place } = seen;
    const { sequence, event } = context;
    if (event.type === "input.message")
      this.#messages.set(event.data.message.id, { place, text: entry.texts[0]?.[1] });
    if (event.type === "turn.started") {
      const { place: askedAt = place, text: task = null } =
        this.#messages.get(event.data.input_message_id) ?? {};
      const starts = { place, askedAt, task, end: null, concerns: [], answer: [], error: null, tests: null };
      this.#steps.push({ sequence, starts });
    }
    const apply = this.#effectOf(seen);
    if (apply !== null) this.#steps.push({ sequence, apply });
  }

  /** `lastUnfinished` is the outcome of the last turn, if the journal holds no end of it. */
  turns(isKept: (sequence: number) => boolean, lastUnfinished: Omit<Status, "place">): Turn[] {
    const drafts: TurnDraft[] = [];
    let standing: TurnDraft | undefined;
    for (const step of this.#steps) {
      const kept = isKept(step.sequence);
      if ("starts" in step) {
        drafts.push(kept ? step.starts : { ...step.starts, cutOff: true });
        if (kept) standing = step.starts;
        continue;
      }
      const turn = kept ? standing : drafts.at(-1);
      if (turn !== undefined && (kept || turn.cutOff)) step.apply(turn);
    }
    const unfinished = { tone: "warning", text: "Unfinished" } as const;
    return drafts.map((draft) => finished(draft, draft === standing ? lastUnfinished : unfinished));
  }
}
