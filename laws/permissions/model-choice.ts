import { Count } from "../../model/common/count.ts";
import { ModelChoices, mayNameModel, NamedModel } from "../../model/permissions/model-choice.ts";
import { law } from "../law.ts";

export const text_goes_only_where_the_user_chose = law({
  says: "neither a spawn nor a server's client may name an unlisted model of a provider that is not in use",
  restates: true,
  forAll: { choices: ModelChoices, model: NamedModel },
  given: ({ choices, model }) =>
    choices.listed.every((name) => name !== model.name) &&
    choices.providers.every((provider) => provider !== model.provider),
  holds: ({ choices, model }) => !mayNameModel(choices, model),
});

export const chosen_models_are_open = law({
  says: "they may name any listed model, and any model of a provider in use",
  restates: true,
  forAll: { choices: ModelChoices, model: NamedModel, index: Count },
  given: ({ choices, model, index }) =>
    choices.listed[index] === model.name || choices.providers[index] === model.provider,
  holds: ({ choices, model }) => mayNameModel(choices, model),
});
