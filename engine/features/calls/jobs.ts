// The rules run this tool themselves (model/session/routes/jobs-tool.ts). It only reads the arguments for them.
import * as z from "zod";
import { NO_OWN_TRUNCATION } from "../../../model/output/truncation.ts";
import { specOf, type Tool, validated } from "../../core/tool.ts";

const Input = z.object({
  action: z.enum(["list", "wait", "cancel"]),
  id: z
    .string()
    .refine((id) => /^(job_[0-9a-f]{32})?$/.test(id), "must be a whole job id, as jobs list shows it")
    .nullish()
    .describe("A job's id. Without one, wait returns when any job ends"),
});

const DESCRIPTION =
  "List the running jobs, wait a while for one, or cancel one. You need not poll: if you answer while jobs " +
  "run, you are woken when one ends. Cancel a job that will never end, such as a server, before you answer.";

export const jobs: Tool = {
  spec: specOf("jobs", DESCRIPTION, Input),
  traits: { name: "jobs", replay: "safe", readOnly: false, detaches: false, truncation: NO_OWN_TRUNCATION },

  intent(input) {
    const { data } = Input.safeParse(input);
    return data ? { kind: "jobs", action: data.action, job: data.id || null } : null;
  },

  /** Only a call with invalid arguments gets here, to be told what is wrong with them. */
  async run(input) {
    await validated(Input, input);
    return null;
  },
};
