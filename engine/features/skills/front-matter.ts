// Reads the front matter of a SKILL.md, by the Agent Skills specification.
import { parse } from "yaml";
import { messageOf } from "../../base/errors.ts";
import { clip, oneLine } from "../../base/text.ts";

const MAX_NAME_LENGTH = 64;
const MAX_DESCRIPTION_LENGTH = 1024;
const VALID_NAME = /^[\p{Ll}\p{Lo}\p{N}]+(-[\p{Ll}\p{Lo}\p{N}]+)*$/u;
const FRONT_MATTER = /^\s*---[ \t]*\n((?:[^\n]*\n)*?)---[ \t]*(?:\n|$)/;
/** A field, with the indented lines that continue it. */
const USED_FIELD = /^(name|description|disable-model-invocation):(.*(?:\n(?:[ \t].*)?$)*)/gm;

interface FrontMatter {
  name: string;
  description: string;
  /** Its author wants only a person to choose it. */
  isHidden: boolean;
  /** How it departs from the specification, where it can be used all the same. */
  flaws: string[];
}

function readYaml(text: string): Record<string, unknown> {
  // Every scalar stays a string, so that a name such as 2048 is one.
  return Object(parse(text, { schema: "failsafe", logLevel: "error" }));
}

/**
 * Other programs accept a colon in a plain description, or `argument-hint: [file] [line]`, so such skills exist. This
 * keeps only the fields that are used, and quotes their plain values.
 */
function repaired(yaml: string): string {
  const fields = [...yaml.matchAll(USED_FIELD)].map(([field, key, value = ""]) =>
    /^\s*[\p{L}\p{N}]/u.test(value) ? `${key}: ${JSON.stringify(value)}` : field,
  );
  return fields.join("\n");
}

function parseFields(yaml: string, mayRepair = true): Record<string, unknown> {
  try {
    return readYaml(yaml);
  } catch (error) {
    if (mayRepair) return parseFields(repaired(yaml), false);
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
  const [given, description] = [lineOf(fields.name), lineOf(fields.description)];
  const name = given || lineOf(folderName);
  if (description === "") throw new Error("its front matter has no description");
  const flaws = [
    given === "" && "its front matter should have a name",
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
