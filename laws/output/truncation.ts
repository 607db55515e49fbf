import { MAX_COUNT, PositiveCount } from "../../model/common/count.ts";
import { limitsFor, NO_OWN_TRUNCATION, OwnTruncation, Truncation } from "../../model/output/truncation.ts";
import { law, same } from "../law.ts";

const CEILING = 128 * 1024 * 1024;

export const setting_bounds_every_tool = law({
  says: "a tool that registers nothing gets the session's limits, and with those off, only the 128 MiB ceiling",
  restates: true,
  forAll: { setting: Truncation },
  holds: ({ setting }) =>
    same(
      limitsFor(setting, NO_OWN_TRUNCATION, null),
      setting === null
        ? { bytes: CEILING, lines: MAX_COUNT, keep: "tail" }
        : { ...setting, bytes: Math.min(setting.bytes, CEILING) },
    ),
});

export const tool_limits_win_part_by_part = law({
  says: "each part that a tool registers replaces that part of the setting, and no other",
  restates: true,
  forAll: { setting: Truncation, own: OwnTruncation },
  holds: ({ setting, own }) => {
    const [limits, usual] = [limitsFor(setting, own, null), limitsFor(setting, NO_OWN_TRUNCATION, null)];
    return (
      limits.bytes === (own.bytes === null ? usual.bytes : Math.min(own.bytes, CEILING)) &&
      limits.lines === (own.lines === null ? usual.lines : own.lines) &&
      limits.keep === (own.keep === null ? usual.keep : own.keep)
    );
  },
});

export const call_only_narrows = law({
  says: "a call can lower its byte cap, and can change nothing else",
  forAll: { setting: Truncation, own: OwnTruncation, wish: PositiveCount },
  holds: ({ setting, own, wish }) => {
    const usual = limitsFor(setting, own, null);
    return same(limitsFor(setting, own, wish), wish < usual.bytes ? { ...usual, bytes: wish } : usual);
  },
});
