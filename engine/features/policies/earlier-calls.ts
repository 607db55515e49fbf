// What the conditions of a policy that is added to a stored session make of the calls that its tree has already made.
import type { CallFacts } from "../../../model/policies/facts.ts";
import { memoryAfter, type PastEvent, type PolicyMemory } from "../../../model/policies/memory.ts";
import { userCodeOf } from "../../../model/policies/remembered.ts";
import { callOf } from "../../../model/session/lookup.ts";
import { committedEventsOf } from "../../core/record.ts";
import type { JournalSource } from "../../core/source.ts";
import { refTo } from "../../core/texts.ts";
import { readFacts } from "./call-facts.ts";
import { type PoliciesInPlace, readProgramFacts, readWritten } from "./effect-facts.ts";

type Timed = { time: string; event: PastEvent };

async function pastOf(policies: PoliciesInPlace, journal: JournalSource): Promise<Timed[]> {
  const { compiled, place } = policies;
  const past: Timed[] = [];
  const running = new Map<string, CallFacts>();
  for await (const { record, after, texts } of journal.links()) {
    const add = (event: PastEvent) => past.push({ time: record.ts, event });
    const end = (id: string, success: boolean): void => {
      const facts = running.get(id);
      if (facts !== undefined) add({ type: "ended", id, facts, success });
      running.delete(id);
    };
    for (const { type, data } of committedEventsOf(record, after.sequence, texts)) {
      if (type === "tool.started" && !data.rerun) {
        const [id, facts] = [data.tool_call.id, readFacts(compiled, data.tool_call, place, refTo)];
        running.set(id, facts);
        add({ type: "started", id, facts });
      } else if (type === "tool.completed" && data.status !== "detached") {
        end(data.tool_call_id, data.success === true);
      } else if (type === "job.ended") {
        end(callOf(data.job_id), data.success);
      } else if (type === "program.judged" && data.step === "count") {
        const { facts } = readProgramFacts(policies, { argv: JSON.parse(data.argv), cwd: data.cwd }, refTo);
        add({ type: "started", id: data.tool_call_id ?? "", facts });
      } else if (type === "files.changed") {
        const by = data.tool_call_id ?? (data.job_id && callOf(data.job_id)) ?? null;
        add({ type: "changed", by });
        // A file tool's write was counted with its call.
        const counted = running.get(by ?? "")?.yes ?? [];
        const paths = by !== null || data.by === "overlap" ? data.changes.map(({ path }) => path) : [];
        for (const { facts } of readWritten(policies, paths))
          if (facts.yes?.some((atom) => !counted.includes(atom)))
            add({ type: "started", id: by ?? "", facts });
      }
    }
  }
  const children = (await journal.children?.()) ?? [];
  return past.concat(...(await Promise.all(children.map((child) => pastOf(policies, child)))));
}

/** `known` are the ids of the conditions that the session had. `passed` is left out, and needs a new run. */
export async function memoryOfEarlierCalls(
  policies: PoliciesInPlace,
  known: readonly string[],
  journal: JournalSource,
): Promise<PolicyMemory> {
  const { rules, remembered } = policies.compiled;
  const added = Object.entries(rules.conditions).filter(
    ([id, { type }]) => !known.includes(id) && type !== "passed",
  );
  if (added.length === 0) return {};
  const conditions = Object.fromEntries(added);
  const context = { rules: { ...rules, conditions }, code: userCodeOf(remembered), directory: "" };
  const past = (await pastOf(policies, journal)).sort((a, b) => Date.parse(a.time) - Date.parse(b.time));
  return past.reduce<PolicyMemory>((memory, { event }) => memoryAfter(context, memory, event), {});
}
