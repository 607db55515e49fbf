// Shorter forms of an entry, each with a pointer to the whole. As in messages.ts, a change here needs a new
// renderer version.
import type { MaskFormat } from "../../../model/session/schema/compaction.ts";
import { clip, counted } from "../../base/text.ts";
import type { CallResult, ConversationEntry, EntryOrigin } from "../../core/provider.ts";

/** How many characters masking keeps of a text that is not a tool's output. */
const MASKED_LENGTH = 600;
const LINES_AT_EACH_END = 3;
const LINE_LENGTH = 160;

type Reply = Extract<ConversationEntry, { role: "assistant" }>;
type UserEntry = Extract<ConversationEntry, { role: "user" }>;

function pointerTo(origin: EntryOrigin | undefined): string {
  const history = `query_history "#${origin?.sequence}" has it`;
  return origin?.artifact === undefined
    ? history
    : `${history}, and the whole output is in ${origin.artifact}`;
}

/** Its start and its end, in about `length` characters. */
function cut(text: string, length: number, origin: EntryOrigin | undefined): string {
  const half = Math.floor(length / 2);
  const note = `\n[${counted(text.length - 2 * half, "character")} left out to save room; ${pointerTo(origin)}]\n`;
  if (text.length <= length + note.length) return text;
  return `${text.slice(0, half)}${note}${text.slice(text.length - half)}`.toWellFormed();
}

/** Arguments must stay a JSON object, so its long strings are cut, and then the whole if that is not enough. */
function cutArguments(json: string, length: number, origin: EntryOrigin | undefined): string {
  if (json.length <= 2 * length) return json;
  const parts = Object.entries(JSON.parse(json) as object);
  const shorter = parts.map(([key, value]) => [
    key,
    typeof value === "string" ? cut(value, length, origin) : value,
  ]);
  const text = JSON.stringify(Object.fromEntries(shorter));
  return text.length <= 4 * length ? text : JSON.stringify({ left_out: cut(json, length, origin) });
}

function cutReply(reply: Reply, length: number, keepsThinking: boolean): Reply {
  const parts = reply.parts.flatMap((part): Reply["parts"] => {
    if (part.type === "thinking") return keepsThinking ? [part] : [];
    if (part.type === "text") return [{ ...part, text: cut(part.text, length, reply.origin) }];
    return [{ ...part, arguments: cutArguments(part.arguments, length, reply.origin) }];
  });
  return { ...reply, parts };
}

function maskedResult({ images, ...result }: CallResult, format: MaskFormat): CallResult {
  const { text, origin } = result;
  const lines = text.trimEnd().split("\n");
  const sizes = [
    counted(lines.length, "line"),
    counted(Buffer.byteLength(text), "byte"),
    images && counted(images.length, "image"),
  ];
  const outcome = result.isError ? " failed" : "";
  const note = `[${origin?.from}${outcome}: ${sizes.filter(Boolean).join(", ")} left out; ${pointerTo(origin)}]`;
  const [head, tail] = [
    lines.slice(0, LINES_AT_EACH_END),
    lines.slice(LINES_AT_EACH_END).slice(-LINES_AT_EACH_END),
  ];
  const short = (line: string): string => clip(line, LINE_LENGTH);
  const mask = format === "one_line" ? note : [...head.map(short), note, ...tail.map(short)].join("\n");
  return images === undefined && text.length <= mask.length
    ? result
    : { ...result, text: mask, instructions: undefined };
}

function withoutImages<Part extends Pick<CallResult, "text" | "images">>(
  part: Part,
  why: string,
): Omit<Part, "images"> {
  const { images, ...rest } = part;
  return images === undefined
    ? rest
    : { ...rest, text: `${part.text}\n[${counted(images.length, "image")} left out${why}]` };
}

function cutMessage(message: UserEntry, length: number, keepsImages: boolean): UserEntry {
  const shorter = { ...message, text: cut(message.text, length, message.origin) };
  return keepsImages ? shorter : withoutImages(shorter, ` to save room; ${pointerTo(message.origin)}`);
}

export function maskEntry(entry: ConversationEntry, format: MaskFormat): ConversationEntry {
  if (entry.role === "user") return cutMessage(entry, MASKED_LENGTH, false);
  if (entry.role === "assistant") return cutReply(entry, MASKED_LENGTH, false);
  return { ...entry, results: entry.results.map((result) => maskedResult(result, format)) };
}

/** Without what a provider has refused. */
export function omitPart(entry: ConversationEntry, part: "thinking" | "images"): ConversationEntry {
  if (entry.role === "assistant" && part === "thinking")
    return { ...entry, parts: entry.parts.filter(({ type }) => type !== "thinking") };
  if (entry.role === "assistant" || part !== "images") return entry;
  const why = ", as the provider refused a request with images";
  if (entry.role === "user") return withoutImages(entry, why);
  return { ...entry, results: entry.results.map((result) => withoutImages(result, why)) };
}

export function withoutOldImages(entry: ConversationEntry): ConversationEntry {
  const why = ({ origin }: { origin?: EntryOrigin }) => ` to make room for newer ones; ${pointerTo(origin)}`;
  if (entry.role === "assistant") return entry;
  if (entry.role === "user") return withoutImages(entry, why(entry));
  return { ...entry, results: entry.results.map((result) => withoutImages(result, why(result))) };
}

/** Cuts each text to about `length` characters. Thinking stays, since providers require the latest to be sent back. */
export function truncateEntry(
  entry: ConversationEntry,
  length: number,
  keepsImages: boolean,
): ConversationEntry {
  if (entry.role === "user") return cutMessage(entry, length, keepsImages);
  if (entry.role === "assistant") return cutReply(entry, Math.max(length, MASKED_LENGTH), true);
  const results = entry.results.map((result): CallResult => {
    const text = cut(result.text, length, result.origin);
    const shorter = text === result.text ? result : { ...result, text, instructions: undefined };
    return keepsImages ? shorter : withoutImages(shorter, " to save room");
  });
  return { ...entry, results };
}
