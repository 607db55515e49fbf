// The `kernel` setting.
import * as z from "zod";

export const KernelSettings = z.strictObject({});
export type KernelSettings = z.output<typeof KernelSettings>;
