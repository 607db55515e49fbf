import { Count, MAX_COUNT, plus } from "../../model/common/count.ts";
import { law } from "../law.ts";

export const count_adds_or_saturates = law({
  says: "a sum is exact, unless it would pass the largest count, where it stays",
  forAll: { count: Count, more: Count },
  holds: ({ count, more }) => {
    const exact = BigInt(count) + BigInt(more);
    return BigInt(plus(count, more)) === (exact < 2n ** 53n ? exact : BigInt(MAX_COUNT));
  },
});

export const count_fills_the_safe_range = law({
  says: "the largest count is the largest integer that JavaScript holds exactly",
  restates: true,
  forAll: {},
  holds: () => MAX_COUNT === Number.MAX_SAFE_INTEGER,
});
