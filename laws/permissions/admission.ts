import * as z from "zod";
import { AdmissionFacts, admit, isOffered, PolicyMatch } from "../../model/permissions/admission.ts";
import { law } from "../law.ts";

const Layers = z.array(PolicyMatch);

const passes = (layer: PolicyMatch, call: AdmissionFacts): boolean =>
  !layer.denied && (layer.allowed || !layer.hasAllowList) && !(layer.readOnly && call.mayWrite);

export const call_needs_every_layer = law({
  says: "a call is admitted exactly when every layer of the policy lets it pass and no pattern denies its command",
  restates: true,
  forAll: { layers: Layers, call: AdmissionFacts },
  holds: ({ layers, call }) =>
    (admit(layers, call) === "admitted") ===
    (!call.commandDenied && layers.every((layer) => passes(layer, call))),
});

export const policy_layers_only_narrow = law({
  says: "adding a layer to the policy never admits a call that the earlier layers refuse",
  forAll: { earlier: Layers, later: PolicyMatch, call: AdmissionFacts },
  given: ({ earlier, call }) => admit(earlier, call) !== "admitted",
  holds: ({ earlier, later, call }) => admit([...earlier, later], call) !== "admitted",
});

export const denied_tool_wins = law({
  says: "a tool that any layer denies is refused as denied, whatever allows it",
  restates: true,
  forAll: { layers: Layers, call: AdmissionFacts },
  holds: ({ layers, call }) =>
    (admit(layers, call) === "tool_denied") === layers.some((layer) => layer.denied),
});

export const refusal_names_a_true_cause = law({
  says: "the reason that a refused call is given is true of it",
  restates: true,
  forAll: { layers: Layers, call: AdmissionFacts },
  holds: ({ layers, call }) => {
    const verdict = admit(layers, call);
    if (verdict === "tool_not_allowed") return layers.some((layer) => layer.hasAllowList && !layer.allowed);
    if (verdict === "read_only") return call.mayWrite && layers.some((layer) => layer.readOnly);
    return verdict !== "command_denied" || call.commandDenied;
  },
});

export const hidden_tool_is_always_refused = law({
  says: "a tool that the policy keeps from the model has no call that it would admit",
  forAll: { layers: Layers, alwaysWrites: z.boolean(), call: AdmissionFacts },
  given: ({ layers, alwaysWrites, call }) =>
    !isOffered(layers, alwaysWrites) && (call.mayWrite || !alwaysWrites),
  holds: ({ layers, call }) => admit(layers, call) !== "admitted",
});

export const offered_tool_can_be_called = law({
  says: "every layer lets the most harmless call of an offered tool pass",
  forAll: { layers: Layers, alwaysWrites: z.boolean() },
  given: ({ layers, alwaysWrites }) => isOffered(layers, alwaysWrites),
  holds: ({ layers, alwaysWrites }) =>
    layers.every((layer) => passes(layer, { mayWrite: alwaysWrites, commandDenied: false })),
});
