import { isDeepStrictEqual } from "node:util";
import * as z from "zod";
import { newId } from "../../../base/ids.ts";
import { maskedMessage } from "../../../base/secrets/secrets.ts";
import { clip } from "../../../base/text.ts";
import type { SessionRow } from "../../../core/store.ts";
import { checkedImages, checkedMessage } from "../../../session/session.ts";
import {
  type Api,
  controllableRow,
  Ignored,
  idSchema,
  JsonObject,
  jsonBody,
  jsonReply,
  queryCount,
  SessionParams,
  sessionRow,
} from "../api.ts";
import type { ServerDeps } from "../deps.ts";
import { MAX_LISTED } from "../lists.ts";
import { findMessage, imageParts, listMessages, MessageJson } from "../messages.ts";
import { notFound, Problem, unsupported } from "../problem.ts";
import { latestSetup } from "../reverse-scan.ts";
import { yieldingStore } from "../yielding-store.ts";

const MessageId = idSchema("message").nullish().describe("A repeat of it sends nothing again.");
const GivenPart = z.object({
  type: z.string().describe('"text" or "image".'),
  text: z.string().nullish(),
  base64: z.string().nullish().describe("An image's bytes: a PNG, JPEG, GIF or WebP."),
  url: z.string().nullish().describe("In place of base64, a data: URL. No other URL is fetched."),
});

const NewMessage = z.strictObject({
  id: MessageId,
  message: z.object({
    id: MessageId,
    role: z.literal("user", 'must be "user"; the results of tools go to tool-results').optional(),
    content: z.array(GivenPart),
  }),
  controls: JsonObject.nullish().describe(
    "Another model, or a limit on tokens, is refused. The rest is ignored.",
  ),
  metadata: Ignored,
  tags: Ignored,
  external_actor: Ignored,
  externalActor: Ignored,
});

const MessageList = z.object({
  data: z.array(MessageJson),
  messages: z.array(MessageJson),
  has_more: z.boolean(),
});
const ListQuery = z.object({
  limit: queryCount(1, MAX_LISTED).describe("The last so many."),
  before_sequence: queryCount(0),
});

function textOf({ type, text }: z.infer<typeof GivenPart>): string {
  if (type === "text" && typeof text === "string") return text;
  if (type === "text")
    throw new Problem(400, "bad_input", 'a part of the type "text" needs a text; give it one');
  const fix =
    type === "tool_result" ? "send it to tool-results" : "put files in the workspace, and name them";
  throw unsupported(
    `a message can hold only text and images, and no part of the type "${clip(type, 40)}"; ${fix}`,
  );
}

function imageOf({ base64, url }: z.infer<typeof GivenPart>): Buffer {
  if (typeof base64 === "string") return Buffer.from(base64, "base64");
  const [prefix] = /^data:[^,]{0,200};base64,/i.exec(url ?? "") ?? [];
  if (url && prefix) return Buffer.from(url.slice(prefix.length), "base64");
  if (url) throw unsupported("the server does not fetch an image; send its bytes as base64");
  throw new Problem(400, "bad_input", 'a part of the type "image" needs its bytes; give them as base64');
}

/** A client may write these in either case. To ignore them could cost more than it meant to spend. */
function checkControls(controls: Record<string, unknown>, { model }: SessionRow): void {
  if ((controls.model_id ?? controls.modelId ?? model) !== model)
    throw unsupported(`a message cannot change the model from ${model}; create a session with that model_id`);
  if ((controls.max_tokens ?? controls.maxTokens ?? null) !== null)
    throw unsupported("a message cannot limit its reply; create a session with the setting maxOutputTokens");
}

export function addMessageRoutes(api: Api, deps: ServerDeps): void {
  const { store, control, engine } = deps;

  api.openapi(
    {
      method: "post",
      path: "/sessions/{id}/messages",
      summary: "Send a message, which starts a turn or joins the open one",
      request: { params: SessionParams, body: jsonBody(NewMessage) },
      responses: { 201: jsonReply(MessageJson, "It is durable.") },
    },
    async ({ req, json }) => {
      const [row, given] = [await controllableRow(deps, req.valid("param").id), req.valid("json")];
      checkControls(given.controls ?? {}, row);
      const { content } = given.message;
      const files = content.filter(({ type }) => type === "image").map(imageOf);
      const texts = content.filter(({ type }) => type !== "image").map(textOf);
      const text = checkedMessage(texts.join("\n\n")).toWellFormed();
      const images =
        files.length === 0 ? undefined : await checkedImages(files, (await latestSetup(store, row)).settings);
      const chosen = given.id ?? given.message.id;
      const id = chosen ?? newId("message");
      await control.post(row.id, { id, text, images });

      const message = await findMessage(
        yieldingStore(store, req.raw.signal),
        row.id,
        id,
        engine.host.clock.wall(),
      );
      if (message === null) throw notFound(`session ${row.id} any more`);
      const [stored, ...storedImages] = message.content;
      const isRepeat = Boolean(chosen) && message.sequence <= row.head.sequence;
      if (
        isRepeat &&
        stored?.type === "text" &&
        (stored.text !== maskedMessage(text, row.cwd, engine.host.env) ||
          !isDeepStrictEqual(storedImages, imageParts(images)))
      )
        throw new Problem(409, "exists", `${id} was sent with other content; give this message a new id`);
      return json(message, 201);
    },
  );

  api.openapi(
    {
      method: "get",
      path: "/sessions/{id}/messages",
      summary: "List the conversation as it stands",
      request: { params: SessionParams, query: ListQuery },
      responses: { 200: jsonReply(MessageList, "Oldest first, under both keys.") },
    },
    async ({ req, json }) => {
      const row = await sessionRow(deps, req.valid("param").id);
      const { limit, before_sequence = Number.POSITIVE_INFINITY } = req.valid("query");
      const range = { last: before_sequence - 1, limit };
      const { items, hasMore } = await listMessages(yieldingStore(store, req.raw.signal), row, range);
      return json({ data: items, messages: items, has_more: hasMore }, 200);
    },
  );
}
