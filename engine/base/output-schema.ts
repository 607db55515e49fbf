// Validates an answer against the user's JSON Schema.
import { Ajv, type ErrorObject, type Options, type ValidateFunction } from "ajv";
import { Ajv2019 } from "ajv/dist/2019.js";
import { Ajv2020 } from "ajv/dist/2020.js";
import formats from "ajv-formats";
import { badInput, messageOf } from "./errors.ts";
import { clip, counted, oneLine } from "./text.ts";
import { withinTime } from "./timeout.ts";

const CHECK_MS = 5000;
const PROBLEMS_NAMED = 10;

export type AnswerCheck = (answer: string) => { json: string } | { problems: string };

const DRAFTS = { "2020-12": Ajv2020, "2019-09": Ajv2019, "draft-07": Ajv, "draft-06": Ajv };

/** Patterns written for other languages escape more than Unicode mode allows, as in "\d\-\d". */
function lenientRegExp(pattern: string, flags: string): RegExp {
  try {
    return new RegExp(pattern, flags);
  } catch {
    return new RegExp(pattern);
  }
}

const OPTIONS: Options = {
  allErrors: true,
  // Unknown keywords are annotations, as the standard has it.
  strict: false,
  logger: false,
  // Or else every object would have a "constructor".
  ownProperties: true,
  // In floating point, 19.99 is no exact multiple of 0.01.
  multipleOfPrecision: 6,
  code: { regExp: Object.assign(lenientRegExp, { code: "lenientRegExp" }) },
};

function compile({ $schema, ...schema }: Record<string, unknown>): ValidateFunction {
  // Before 2020-12, a list under `items` described a tuple.
  const likely = JSON.stringify(schema).includes('"items":[') ? "draft-07" : "2020-12";
  const named = Object.entries(DRAFTS).find(([draft]) => String($schema ?? likely).includes(draft));
  if (named === undefined) throw new Error(`$schema names none of ${Object.keys(DRAFTS).join(", ")}`);
  // Its validator would return a promise, which counts as true.
  if (schema.$async) throw new Error("$async is not JSON Schema");
  const ajv = new named[1](OPTIONS);
  formats.default(ajv);
  // An example of an answer, or a schema inside a wrapper, would let every answer pass.
  const keys = Object.keys(schema);
  if (!keys.some((key) => ajv.getKeyword(key)) && keys.some((key) => !ajv.RULES.keywords[key]))
    throw new Error(`none of its keys, ${keys.join(", ")}, is a rule such as "type"`);
  return ajv.compile(schema);
}

function describeError({ instancePath, message, params }: ErrorObject): string {
  const named: unknown =
    params.additionalProperty ?? params.unevaluatedProperty ?? params.allowedValues ?? params.allowedValue;
  const detail = named === undefined ? "" : `: ${JSON.stringify(named)}`;
  return clip(`${instancePath || "the answer"} ${message}${detail}`, 300);
}

function problemsIn(validate: ValidateFunction, json: string): string | null {
  let value: unknown;
  try {
    value = JSON.parse(json);
  } catch (error) {
    return `the answer is not JSON (${oneLine(messageOf(error))})`;
  }
  try {
    const conforms = withinTime(CHECK_MS, () => validate(value));
    if (conforms !== false) return conforms ? null : `the answer took over ${CHECK_MS} ms to check`;
  } catch (error) {
    return `the answer could not be checked (${messageOf(error)})`;
  }
  const errors = validate.errors ?? [];
  const more =
    errors.length > PROBLEMS_NAMED ? [counted(errors.length - PROBLEMS_NAMED, "more problem")] : [];
  return [...errors.slice(0, PROBLEMS_NAMED).map(describeError), ...more].join("; ");
}

/** Models often put JSON in a Markdown fence, which is not worth another round. */
function withoutFence(answer: string): string {
  const text = answer.trim();
  return /^```(?:json)?\r?\n(.*)\n```$/is.exec(text)?.[1]?.trim() ?? text;
}

export function answerCheckFor(schema: Record<string, unknown>): AnswerCheck {
  let validate: ValidateFunction;
  try {
    validate = compile(schema);
  } catch (error) {
    throw badInput(`the output schema cannot be used (${clip(oneLine(messageOf(error)), 300)}); correct it`);
  }
  return (answer) => {
    const json = withoutFence(answer);
    const problems = problemsIn(validate, json);
    return problems === null ? { json } : { problems };
  };
}
