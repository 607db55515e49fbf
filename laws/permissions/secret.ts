import * as z from "zod";
import { Count } from "../../model/common/count.ts";
import {
  isWithheld,
  MaskFacts,
  maskingOf,
  refusesMask,
  ValueFacts,
  VariableKind,
} from "../../model/permissions/secret.ts";
import { law } from "../law.ts";

export const credential_reaches_commands_only_if_listed = law({
  says: "a credential reaches commands exactly when the user lists it",
  restates: true,
  forAll: { isListed: z.boolean() },
  holds: ({ isListed }) => isWithheld("credential", isListed) !== isListed,
});

export const no_setting_passes_engine_or_repository_variables = law({
  says: "the engine's own key and database, and git's repository variables, are withheld whatever is listed",
  restates: true,
  forAll: { kind: z.enum(["engine", "repository"]), isListed: z.boolean() },
  holds: ({ kind, isListed }) => isWithheld(kind, isListed),
});

export const ordinary_variables_reach_commands = law({
  says: "ordinary and proxy variables always reach commands",
  restates: true,
  forAll: { kind: VariableKind, isListed: z.boolean() },
  given: ({ kind }) => kind === "ordinary" || kind === "proxy",
  holds: ({ kind, isListed }) => !isWithheld(kind, isListed),
});

export const hard_to_guess_value_is_masked_everywhere = law({
  says: "a value is masked wherever it appears if it mixes 8 characters, is one word or number of 16, or is several words or an engine key of 12",
  restates: true,
  forAll: { value: ValueFacts },
  given: ({ value }) =>
    (value.shape === "mixed" && value.length > 7) ||
    (value.shape === "plain" && value.length > 15) ||
    ((value.isEngineKey || value.shape === "words") && value.length > 11),
  holds: ({ value }) => maskingOf(value) === "everywhere",
});

export const short_or_common_value_garbles_no_text = law({
  says: "a short value, a short word, a common value or a location is never masked all over a text, unless it is an engine key of 12 characters",
  restates: true,
  forAll: { value: ValueFacts },
  given: ({ value }) =>
    (!value.isEngineKey || value.length < 12) &&
    (value.shape !== "mixed" || value.length < 8) &&
    (value.shape !== "words" || value.length < 12) &&
    (value.shape !== "plain" || value.length < 16),
  holds: ({ value }) => maskingOf(value) !== "everywhere",
});

export const short_secret_is_masked_beside_its_name = law({
  says: "a secret that is too short to be masked everywhere is still masked after its name and in its URL",
  restates: true,
  forAll: { value: ValueFacts },
  given: ({ value }) => value.length > 0 && value.length < 8 && !["common", "location"].includes(value.shape),
  holds: ({ value }) => maskingOf(value) === "in_context",
});

export const only_what_is_no_secret_is_left_in_clear = law({
  says: "a value is shown beside its own name exactly when it is empty, common or a location, and no engine key of 12 characters",
  restates: true,
  forAll: { value: ValueFacts },
  holds: ({ value }) => {
    const isNoSecret = value.length === 0 || ["common", "location"].includes(value.shape);
    return (maskingOf(value) === "nowhere") === (isNoSecret && !(value.isEngineKey && value.length > 11));
  },
});

export const longer_value_is_masked_no_less = law({
  says: "if a value is masked everywhere, so is a longer one of its kind",
  forAll: { value: ValueFacts, length: Count },
  given: ({ value, length }) => length >= value.length && maskingOf(value) === "everywhere",
  holds: ({ value, length }) => maskingOf({ ...value, length }) === "everywhere",
});

export const mask_never_replaces_a_secret = law({
  says: "a text with a mask is refused if it takes a secret out of a file, whatever the project holds",
  restates: true,
  forAll: { mask: MaskFacts },
  given: ({ mask }) => mask.dropsSecret,
  holds: ({ mask }) => refusesMask(mask),
});

export const mask_reaches_no_new_place = law({
  says: "a mask that is new to its file is refused if it fits a secret, or if the project does not hold its words",
  restates: true,
  forAll: { mask: MaskFacts },
  given: ({ mask }) => !mask.isInFile && (mask.fitsSecret || !mask.isInProject),
  holds: ({ mask }) => refusesMask(mask),
});

export const project_that_holds_the_words_stays_editable = law({
  says: "while no secret is lost, a file may keep a mask that it holds, and a project may repeat words that it holds and that fit no secret",
  restates: true,
  forAll: { mask: MaskFacts },
  given: ({ mask }) => !mask.dropsSecret && (mask.isInFile || (mask.isInProject && !mask.fitsSecret)),
  holds: ({ mask }) => !refusesMask(mask),
});
