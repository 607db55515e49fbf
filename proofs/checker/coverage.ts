// What the worlds fail to reach. A law says nothing of an event or a branch that no world comes to.
import { FEATURES } from "../../laws/session/worlds/features.ts";
import { UNREACHABLE } from "../../laws/session/worlds/unreachable.ts";
import { Event } from "../../model/session/schema/events.ts";
import type { Outcome } from "../prover/verdict.ts";
import type { Branch } from "./branches.ts";
import type { ThreadMessage } from "./thread.ts";

/** It is listed with the built-in laws. */
export const COVERAGE = {
  name: "worlds_reach_everything",
  says: "the worlds reach every event and every branch of model/session/, and each pair of features meets in one of them",
  file: "laws/session/worlds/worlds.ts",
};

type Reach = Pick<ThreadMessage, "events" | "features" | "reached">;

function unreachedEvents(results: readonly Reach[]): string[] {
  const types = Event.options.map(({ shape }) => shape.type.value);
  return types
    .filter((type) => !results.some(({ events }) => events.includes(type)))
    .map((type) => `no world reaches the event ${type}`);
}

function unmetPairs(results: readonly Reach[]): string[] {
  const names = Object.keys(FEATURES);
  const meet = (one: string, other: string) =>
    results.some(({ features }) => features.includes(one) && features.includes(other));
  return names.flatMap((one, index) =>
    names
      .slice(index + 1)
      .filter((other) => !meet(one, other))
      .map((other) => `${one} and ${other} meet in no world`),
  );
}

function unreachedBranches(branches: readonly Branch[], results: readonly Reach[]): string[] {
  const isReached = (index: number | undefined) =>
    index === undefined || results.some(({ reached }) => reached[index]);
  const unreached = branches.filter(({ inside }, index) => !isReached(index) && isReached(inside));
  const stale = Object.keys(UNREACHABLE).filter((listed) => !unreached.some(({ name }) => name === listed));
  return [
    ...unreached
      .filter(({ name }) => !(name in UNREACHABLE))
      .map(({ name, line }) => `no world reaches ${name} (line ${line})`),
    ...stale.map((name) => `listed as unreachable, but reached or gone: ${name}`),
  ];
}

export function coverageOf(
  branches: readonly Branch[],
  results: readonly Reach[],
): Pick<Outcome, "verdict" | "reason"> {
  const gaps = [...unreachedEvents(results), ...unmetPairs(results), ...unreachedBranches(branches, results)];
  if (gaps.length === 0) return { verdict: "exhaustive" };
  const advice =
    "Add a move or a world in laws/session/worlds/, or say in unreachable.ts why no session gets there.";
  return { verdict: "refuted", reason: [...gaps, advice].join("\n") };
}
