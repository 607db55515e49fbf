// How the route reads a call about subagents for the admission rule.
import * as z from "zod";
import { admit } from "../../model/permissions/admission.ts";
import { admissionFacts } from "../../model/session/routes/refusals.ts";
import { law } from "../law.ts";
import { AGENTS, configWith } from "./worlds/configs.ts";

export const read_only_parent_may_direct_children = law({
  says: "a read-only policy admits a call that only directs or awaits children, unless it denies the tool, and no other that may write",
  forAll: { children: z.enum(["directs", "awaits"]).optional(), isDenied: z.boolean() },
  holds: ({ children, isDenied }) => {
    const policy = [{ allowTools: null, denyTools: isDenied ? [AGENTS.name] : [], readOnly: true }];
    const call = { name: AGENTS.name, intent: { kind: "run", narrowTo: null, children } } as const;
    const isAdmitted = admit(...admissionFacts(configWith({ policy }), AGENTS, call)) === "admitted";
    return isAdmitted === (children !== undefined && !isDenied);
  },
});
