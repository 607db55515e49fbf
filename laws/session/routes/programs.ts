// Ties the programs that a command starts to the policies, and holds what is kept of a started call to its start.
import { atomTruth, type CallFacts, matchTruth } from "../../../model/policies/facts.ts";
import { type Formula, leavesOf } from "../../../model/policies/formula.ts";
import type { InputOf } from "../../../model/session/schema/inputs.ts";
import type { JudgedCall } from "../../../model/session/schema/programs.ts";
import type { SessionState } from "../../../model/session/schema/state.ts";
import { same } from "../../law.ts";
import { historyIn, matchesOf } from "../policy-history.ts";
import { applyingIn, callNamed, readerOf } from "../policy-monitor.ts";
import { jobIdOf } from "../reading.ts";
import { eventOf, isOpenWork, shows } from "./facts.ts";
import { routeLaw } from "./form.ts";

export const started_call_is_kept_as_it_was_judged = routeLaw({
  says: "a call's programs and writes are judged with the facts and the approval that it started with, and those are dropped once it has ended, has its checkpoint and another call starts",
  on: {
    "tool.started"({ data, next }, { before, config, input, record }) {
      if (!config.shims && !config.judgesWrites) return next.judgedCalls === undefined;
      const { id, facts } = callNamed(data.tool_call.id, before, input);
      const earlier = Object.entries(before.judgedCalls ?? {}).filter(
        ([call]) =>
          isOpenWork(before, call) || before.checkpoint?.missed.some((it) => jobIdOf(it) === jobIdOf(call)),
      );
      const said = record.events.flatMap((it) =>
        it.type === "policy.judged" && it.data.tool_call_id === id ? it.data.policies : [],
      );
      const own = {
        facts: { ...facts, disk: undefined },
        answered: (next.watchedCalls ?? before.watchedCalls)?.[id]?.answered ?? {},
        approved: said.filter(({ verdict }) => verdict === "ask").map(({ law }) => law),
        used: {},
      };
      const isOfNote = said.length > 0 || Boolean(facts.yes?.length) || facts.unknown !== undefined;
      const wanted = Object.fromEntries([...(isOfNote ? [[id, own]] : []), ...earlier]);
      return same(next.judgedCalls ?? before.judgedCalls ?? {}, wanted);
    },
  },
});

type Program = InputOf<"program">;

function names({ facts, named }: Program, match: Formula): boolean {
  return matchTruth(match, facts) !== "no" && leavesOf(match).some((atom) => named.includes(atom));
}

const timesIn = (facts: CallFacts, atom: string): number =>
  atomTruth(facts, atom) === "no" ? 0 : (facts.times?.[atom] ?? 1);

/** Its call, once this program is among those that it has started. Undefined if its text showed no more of them. */
function callThatShowed({ judgedCalls }: SessionState, program: Program): JudgedCall | undefined {
  const call = judgedCalls?.[program.call ?? ""];
  if (call === undefined) return undefined;
  const held = program.named.filter((atom) => timesIn(program.facts, atom) > 0);
  const used = { ...call.used };
  for (const atom of held.length > 0 ? held : ["other"]) {
    used[atom] = (used[atom] ?? 0) + 1;
    if (used[atom] > (held.length > 0 ? timesIn(call.facts, atom) : 1)) return undefined;
  }
  return { ...call, used };
}

export const no_program_starts_against_a_policy = routeLaw({
  says: "a named program is refused exactly if a policy that names it may deny it, or asks and has no approval for a call whose text showed it",
  after: {
    program(record) {
      const { before, input, after } = record;
      const [judged, reader] = [eventOf(record, "program.judged"), readerOf(before)];
      if (reader === undefined) return judged === undefined;
      const { policies, conditions } = reader.rules;
      const naming = policies.filter(({ match }) => names(input, match));
      const isCounted = Object.values(conditions).some(
        (machine) => machine.type !== "passed" && matchesOf(machine).some((match) => names(input, match)),
      );
      if (naming.length === 0 && !isCounted) return judged === undefined;
      const shown = callThatShowed(before, input);
      const call = { id: input.call ?? "", facts: input.facts };
      const applying = applyingIn(before, call, shown?.answered).filter((it) => naming.includes(it));
      const deciding = applying.find(({ effect }) => effect === "deny") ?? applying[0];
      const starts = applying.every(({ effect, name }) => effect === "ask" && shown?.approved.includes(name));
      return (
        shows(judged?.data, {
          tool_call_id: input.call ?? undefined,
          step: !starts ? "refuse" : shown ? "use" : "count",
          verdict: deciding?.effect ?? "allow",
          law: (deciding ?? naming[0])?.name,
        }) &&
        `${judged?.data.policies.map(({ law }) => law)}` === `${naming.map(({ name }) => name)}` &&
        same(
          after.judgedCalls,
          starts && shown ? { ...before.judgedCalls, [call.id]: shown } : before.judgedCalls,
        )
      );
    },
  },
});

export const program_that_no_text_showed_is_counted = routeLaw({
  says: "a program that starts though its call's text did not show it counts once for each condition that names it, and no other program changes the past",
  on: {
    "program.judged"({ data, next }, { before, config, input }) {
      if (input.type !== "program" || data.step !== "count") return next.policyPast === undefined;
      const { version = 0, memory = {} } = before.policyPast ?? {};
      const [was, is] = [historyIn(memory), historyIn(next.policyPast?.memory ?? memory)];
      return (
        (next.policyPast === undefined || (next.policyPast.version === version + 1 && !same(was, is))) &&
        Object.entries(config.policies?.conditions ?? {}).every(([id, machine]) => {
          const isCounted = matchesOf(machine).some((match) => names(input, match));
          if (machine.type === "remember")
            return isCounted ? id in is.memories : same(is.memories[id], was.memories[id]);
          const most = (was.counts[id]?.[1] ?? 0) + Number(isCounted);
          return machine.type === "passed" || (is.counts[id]?.[1] ?? 0) === Math.min(machine.count, most);
        })
      );
    },
  },
});
