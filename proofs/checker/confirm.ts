// Runs a counterexample again from the start, with nothing renamed or merged. A refutation is always one that was run.
import { Broken, brokenInState, followRecord } from "../../laws/session/follow.ts";
import type { World } from "../../laws/session/worlds/state.ts";
import { type Move, type Step, startOf, stepsFrom } from "../../laws/session/worlds/steps.ts";
import type { Eventually, SessionLaw } from "../../laws/session-law.ts";
import { causesIn, followEvents, isFollowed, withoutOpenParts } from "./asking.ts";
import { viewOf } from "./labels.ts";
import { Undecidable } from "./memories.ts";
import { ORIGIN } from "./renaming.ts";
import type { Path } from "./search.ts";
import { Narrator, type Story } from "./story.ts";

export interface Refutation {
  reason: string;
  story: Story;
}

const NOT_REPEATED =
  "it failed in the search and not when that run was repeated. It may keep state outside its memory, or depend on what an id spells";

function run(world: World<Move>, path: Path): Step[] {
  let state = startOf(world, ORIGIN);
  return path.map((index) => {
    const step = stepsFrom(world, state)[index];
    if (step === undefined) throw new Undecidable(NOT_REPEATED);
    state = step.state;
    return step;
  });
}

function storyOf(
  world: World,
  steps: Step[],
  marked: { step: number; index: number },
  loopLength?: number,
): Story {
  const narrator = new Narrator();
  const told = steps.map((step, at) =>
    narrator.tell(step, at === marked.step ? marked.index : -1, world.policies?.calls),
  );
  const loop = loopLength === undefined ? undefined : told.splice(told.length - loopLength);
  return { world: world.name, steps: told, ...(loop && { loop }) };
}

const viewsOf = ({ record }: Step) => record?.events.map(viewOf) ?? [];

function memoryAfter(law: SessionLaw, memory: unknown, step: Step): unknown {
  if (law.reads !== "records") return withoutOpenParts(() => followEvents(law, memory, viewsOf(step)));
  const after = step.record === null ? memory : followRecord(law, memory, step.record);
  return after instanceof Broken ? after : (brokenInState(law, step.state.session, step.state.now) ?? after);
}

function refuteSafety(world: World, law: SessionLaw, steps: Step[]): Refutation {
  let memory = law.start;
  for (const [at, step] of steps.entries()) {
    memory = memoryAfter(law, memory, step);
    if (memory instanceof Broken)
      return {
        reason: memory.reason,
        story: storyOf(world, steps.slice(0, at + 1), { step: at, index: memory.index }),
      };
  }
  throw new Undecidable(NOT_REPEATED);
}

function refuteLiveness(world: World, law: Eventually, steps: Step[], loopLength: number): Refutation {
  const views = steps.map(viewsOf);
  // The latest such event, which no fork or rewind has since abandoned.
  for (let at = steps.length - loopLength - 1; at >= 0; at--) {
    const later = views.slice(at + 1).flat();
    const unmet = causesIn(law, views[at] ?? []).find(
      ({ cause, isMet }) => !isMet && !isFollowed(law, cause, later),
    );
    if (unmet === undefined) continue;
    const reason = `what should follow the marked ${views[at]?.[unmet.index]?.type} never does`;
    return { reason, story: storyOf(world, steps, { step: at, index: unmet.index }, loopLength) };
  }
  throw new Undecidable(NOT_REPEATED);
}

export function confirm(
  world: World<Move>,
  law: SessionLaw | Eventually,
  path: Path,
  loop: Path = [],
): Refutation {
  const steps = run(world, [...path, ...loop]);
  const reason = steps.at(-1)?.error;
  if (reason !== undefined) return { reason, story: storyOf(world, steps, { step: -1, index: -1 }) };
  return law.kind === "lawful.eventually"
    ? refuteLiveness(world, law, steps, loop.length)
    : refuteSafety(world, law, steps);
}
