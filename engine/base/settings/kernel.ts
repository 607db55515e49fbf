// The `kernel` setting.
import * as z from "zod";

const name = z.string().regex(/^[^\0]+$/);

export const KernelSettings = z
  .strictObject({
    python: name.optional().describe('a path, or a name on the PATH such as "python3.12"'),
    requirements: name.optional().describe("the path of a requirements file with hashes"),
  })
  .describe("an object with python and requirements");
export type KernelSettings = z.output<typeof KernelSettings>;
