// The transcript's lines for compaction, budgets, the progress guards, fallback models and the tests.
import type { Meter } from "../../../model/session/schema/reasons.ts";
import { MAX_REPAIRS, type SuiteVerdict } from "../../../model/workspace/verify.ts";
import { amountInWords, inMinorUnits } from "../../base/amounts.ts";
import { clip, counted, oneLine } from "../../base/text.ts";
import type { JournaledEvent } from "../events.ts";
import { duration } from "../format.ts";
import { programText } from "../prompt/policies.ts";
import { restoredLines } from "../protection.ts";
import type { TranscriptLine } from "./line.ts";
import { abridgeNames, describeTestExit, FINDINGS, findingsByKind, VERDICTS } from "./test-run-text.ts";

type DataOf<Type> = Extract<JournaledEvent, { type: Type }>["data"];

const NAMES_SHOWN = 3;

const STRATEGIES: Record<DataOf<"context.compacted">["strategy_used"], string> = {
  observation_masking: "masking old outputs",
  summarization: "a summary",
  trim: "dropping old rounds",
};

const VERDICT_MARKS: Record<SuiteVerdict, [mark: string, tone: TranscriptLine["tone"]]> = {
  passes: ["✓", "good"],
  red_already: ["!", "warning"],
  lost_tests: ["!", "warning"],
  fails: ["✗", "bad"],
  unreadable: ["✗", "bad"],
};

function warning(text: string): TranscriptLine {
  return { tone: "warning", text: `! ${text}` };
}

/** These events hold dollars or credits, where `amountInWords` takes the rules' integers. */
function amount(unit: Meter["unit"], units: number): string {
  return unit === "ms" ? duration(units) : amountInWords(unit, inMinorUnits(unit, units));
}

function budgetIn({ subject_type, budget_id }: DataOf<"budget.warning">): string {
  return `the ${subject_type} budget ${budget_id}`;
}

function balanceIn({ currency, balance, limit }: DataOf<"budget.warning">): string {
  return `${amount(currency, balance)} of ${amount(currency, limit)} left`;
}

function adviceLine({ kind, meter: { name, used, limit, unit } }: DataOf<"input.advice">): TranscriptLine {
  if (kind === "wrap_up") {
    const numbers = `${unit === "rounds" ? used : amount(unit, used)} of ${amount(unit, limit)}`;
    return warning(`told the model to wrap up: ${numbers} used (${name})`);
  }
  const repetition = name === "maxTimeouts" ? "timed out" : "gave the same result";
  return warning(`warned the model: one call ${repetition} ${counted(used, "time")} (${name} is ${limit})`);
}

function suiteLine(data: DataOf<"verify.completed">): TranscriptLine {
  const { stage, verdict, command, duration_ms, log } = data;
  const [mark, tone] = VERDICT_MARKS[verdict];
  const facts = `${clip(oneLine(command), 80)}: ${describeTestExit(data)}, ${duration(duration_ms)}`;
  const said = stage === "before" && verdict === "red_already" ? "some tests are red" : VERDICTS[verdict];
  const lines = [
    `${mark} ${stage} the work, ${said}  (${facts})`,
    ...findingsByKind(verdict, data.findings).map(
      ({ kind, count, names }) =>
        `  ${count} ${FINDINGS[kind]}: ${abridgeNames(names, count, NAMES_SHOWN).join("; ")}`,
    ),
    ...(tone === "bad" && log !== undefined ? [`  the output is in ${log}`] : []),
  ];
  return { tone, text: lines.join("\n") };
}

/** Null for a routine event, such as a measurement, a debit or a snapshot of the directory. */
export function longRunLine({ type, data }: JournaledEvent): TranscriptLine | null {
  switch (type) {
    case "context.overflowed":
      return warning(
        `${data.model} refused about ${data.tokens} tokens as too many; its window now counts as ${data.window}`,
      );
    case "context.summarizing": {
      const further = data.offset > 0 ? " (the next part)" : "";
      const wait = data.wait_ms > 0 ? `, in ${duration(data.wait_ms)}` : "";
      const text = `→ summarising ${counted(data.rounds, "old round")} with ${data.model}${further}${wait}`;
      return { tone: "quiet", text };
    }
    case "context.summarized":
      if (data.success) return null;
      return warning(`no summary came: ${clip(oneLine(data.error ?? "the reply held none"), 160)}`);
    case "context.compacted": {
      const tokens = `${data.tokens_before} → ${data.tokens_after} tokens`;
      const messages = `${data.messages_before} → ${data.messages_after} messages`;
      const text = `compacted the context by ${STRATEGIES[data.strategy_used]}  (${tokens}, ${messages}, ${duration(data.duration_ms)})`;
      return { tone: "quiet", text };
    }
    case "provider.fallback":
      return warning(`${data.to} takes over from ${data.from} (${data.cause.replaceAll("_", " ")})`);
    case "budget.warning":
      return warning(`${budgetIn(data)} is low: ${balanceIn(data)}`);
    case "budget.paused": {
      const soft = amount(data.currency, data.soft_limit ?? data.limit);
      return warning(`${budgetIn(data)} has reached its soft limit of ${soft}: ${balanceIn(data)}`);
    }
    case "budget.exhausted":
      return warning(`${budgetIn(data)} is spent: ${balanceIn(data)}`);
    case "budget.resumed":
      return { tone: "quiet", text: `${budgetIn(data)} allows requests again: ${balanceIn(data)}` };
    case "protected.restored":
      return warning(restoredLines(data));
    case "program.judged":
      return data.step === "refuse"
        ? warning(
            `the policy ${data.law} refused a program that a command started: ${programText(data.argv)}`,
          )
        : null;
    case "writes.handled":
      return warning(oneLine(data.note));
    case "writes.applying":
      return { tone: "quiet", text: "the writes that were approved are made again" };
    case "memory.written":
      return { tone: "quiet", text: `stored ${oneLine(data.path)} in ${data.memory_id}` };
    case "input.advice":
      return adviceLine(data);
    case "verify.started":
      return {
        tone: "quiet",
        text: `→ the tests, ${data.stage} the work (for up to ${duration(data.limit_ms)})`,
      };
    case "verify.completed":
      return suiteLine(data);
    case "input.findings":
      return warning(`the tests' findings go back to the model (repair ${data.repair} of ${MAX_REPAIRS})`);
    case "errand.abandoned":
      return data.kind === "verify" ? warning("the tests were cut short, and have no verdict") : null;
    default:
      return null;
  }
}
