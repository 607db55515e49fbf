import { proof } from "../../laws/law.ts";
import { gate_remembers_1024_ids } from "../../laws/python/frames.ts";

/** The id is at its place and nowhere else, and the ring has turned once for each id since. */
export const ring_turns_in_step = proof(gate_remembers_1024_ids, {
  using: ({ setting, state: { ids, oldest }, ghost: { since, place } }) => {
    const next = ids.length < 1024 ? ids.length : oldest;
    const isKept = since < 1024;
    return (
      (ids.length === 1024 || oldest === 0) &&
      ids.every((id, index) => (id === setting) === (isKept && index === place)) &&
      (!isKept ||
        (place < ids.length &&
          (next === place + since + 1 || (ids.length === 1024 && next + 1024 === place + since + 1))))
    );
  },
});
