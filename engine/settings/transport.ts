// The `transport` setting.
import * as z from "zod";

export const TransportSetting = z.null().default(null);
export type TransportSetting = z.output<typeof TransportSetting>;
