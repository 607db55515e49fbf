// One layer of the `network` setting.
import * as z from "zod";

const patterns = z
  .array(z.string().min(1))
  .describe('a list of hosts or URL prefixes, such as ["*.example.com"]');

export const NetworkLayer = z.strictObject({ allowed: patterns.default([]), blocked: patterns.default([]) });
export type NetworkLayer = z.output<typeof NetworkLayer>;
