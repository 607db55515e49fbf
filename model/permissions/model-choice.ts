// The user chose who may read a session's text. Neither its model nor a server's client may choose anyone else.
import * as z from "zod";

export const ModelChoices = z.strictObject({
  /** The providers of the models in use. Any of their models may be named. */
  providers: z.array(z.string()),
  /** Single models that may be named. */
  listed: z.array(z.string()),
});
export type ModelChoices = z.infer<typeof ModelChoices>;

/** `name` is in full, with its provider. */
export const NamedModel = z.strictObject({ name: z.string(), provider: z.string() });
export type NamedModel = z.infer<typeof NamedModel>;

export function mayNameModel(choices: ModelChoices, model: NamedModel): boolean {
  return choices.listed.includes(model.name) || choices.providers.includes(model.provider);
}
