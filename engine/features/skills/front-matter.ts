// Reads the front matter of a SKILL.md, by the Agent Skills specification.
import { parse } from "yaml";
import { messageOf } from "../../base/errors.ts";
import { clip, oneLine } from "../../base/text.ts";

const MAX_NAME_LENGTH = 64;
const MAX_DESCRIPTION_LENGTH = 1024;
const VALID_NAME = /^[\p{Ll}\p{Lo}\p{N}]+(-[\p{Ll}\p{Lo}\p{N}]+)*$/u;
const FRONT_MATTER = /^\s*---[ \t]*\n((?:[^\n]*\n)*?)---[ \t]*(?:\n|$)/;
/** Other programs accept a colon in a plain description, so such skills exist. */
const PLAIN_WITH_COLON = /^description:[ \t]+([\p{L}\p{N}][^\n]*: [^\n]*)$/mu;

interface FrontMatter {
  name: string;
  description: string;
  /** Its author wants only a person to choose it. */
  isHidden: boolean;
  /** How it departs from the specification, where it can be used all the same. */
  flaws: string[];
}

function parseFields(yaml: string): Record<string, unknown> {
  // Every scalar stays a string, so that a name such as 2048 is one.
  const read = (text: string) => Object(parse(text, { schema: "failsafe", logLevel: "error" }));
  try {
    return read(yaml);
  } catch (error) {
    const quoted = yaml.replace(PLAIN_WITH_COLON, (_, text) => `description: ${JSON.stringify(text)}`);
    if (quoted !== yaml) return parseFields(quoted);
    // The rest of the message quotes the file.
    const [cause = ""] = messageOf(error).split("\n");
    throw new Error(`its front matter is not valid YAML (${clip(cause.replace(/:$/, ""), 200)})`);
  }
}

function lineOf(value: unknown): string {
  return typeof value === "string"
    ? oneLine(value)
        .replace(/\p{Cc}/gu, "")
        .trim()
    : "";
}

/** It throws the reason why the skill cannot be used. */
export function readFrontMatter(text: string, folderName: string): FrontMatter {
  const [, yaml] = FRONT_MATTER.exec(text) ?? [];
  if (yaml === undefined) throw new Error("it does not start with front matter between two lines of ---");
  const fields = parseFields(yaml);
  const [name, description] = [lineOf(fields.name), lineOf(fields.description)];
  if (name === "") throw new Error("its front matter has no name");
  if (description === "") throw new Error("its front matter has no description");
  const flaws = [
    (name.length > MAX_NAME_LENGTH || !VALID_NAME.test(name)) &&
      `its name should be at most ${MAX_NAME_LENGTH} lowercase letters, digits and single hyphens`,
    name.normalize() !== folderName.normalize() && "its name should be that of its folder",
    description.length > MAX_DESCRIPTION_LENGTH &&
      `its description is cut to ${MAX_DESCRIPTION_LENGTH} characters`,
  ];
  return {
    name: clip(name, MAX_NAME_LENGTH),
    description: clip(description, MAX_DESCRIPTION_LENGTH),
    isHidden: lineOf(fields["disable-model-invocation"]).toLowerCase() === "true",
    flaws: flaws.filter((flaw) => flaw !== false),
  };
}
