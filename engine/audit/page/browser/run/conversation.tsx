// The run as a conversation: the session's own, or a subagent's.
import type { ComponentChildren } from "preact";
import { useMemo } from "preact/hooks";
import { grouped, many, stopwatch } from "../../../explain/amounts.ts";
import type { CallId, EntryNumber, Message, ReplyPart } from "../../data.ts";
import { Link, navigate } from "../kit/address.tsx";
import { dollars } from "../kit/format.ts";
import { Icon, type IconName } from "../kit/icon.tsx";
import { Badge, Disclosure, EmptyState, Notice, Pager, pageAround, Some } from "../kit/parts.tsx";
import { CallCard } from "./call.tsx";
import { useRun, useScrollToTarget, useUnhidden } from "./context.ts";
import { SentRequest } from "./request.tsx";
import { tokensOf } from "./run.ts";
import { Images, Marked, NamedTexts, NoMatch, Text } from "./text.tsx";

const MESSAGES_A_PAGE = 50;

type Reply = Extract<Message, { kind: "reply" }>;

function Said(props: {
  place: EntryNumber;
  icon: IconName;
  who: string;
  about?: string;
  children: ComponentChildren;
}) {
  const { run, to } = useRun();
  const entry = run.entry(props.place);
  const subagent = run.subagentAt(props.place);
  return (
    <>
      <span class={`avatar ${props.icon}`}>
        <Icon name={props.icon} />
      </span>
      <div class="said">
        <p class="said-head">
          <b>{props.who}</b>
          {subagent !== undefined && <span class="tag truncate">{subagent.name}</span>}
          {entry?.cutOff && <span class="tag warning">cut off by a rewind</span>}
          <span class="faint truncate">{props.about}</span>
          <Link class="when" to={to("timeline", props.place)} title="Open this event in the timeline">
            {stopwatch(entry?.at ?? 0)} · #{entry?.sequence}
          </Link>
        </p>
        {props.children}
      </div>
    </>
  );
}

function ReplyPartView({ part, target }: { part: ReplyPart; target: CallId | undefined }) {
  const { search } = useRun();
  if (part.kind === "call") return <CallCard id={part.call} target={target} />;
  if (part.kind === "text") return <Text id={part.text} isProse lines={30} />;
  return (
    <div class="thinking">
      <Disclosure summary="Thinking" isOpen={search?.inText(part.text)}>
        {() => <Text id={part.text} isProse lines={30} />}
      </Disclosure>
    </div>
  );
}

function ReplyView({ reply, target }: { reply: Reply; target: CallId | undefined }) {
  const { run } = useRun();
  const charge = run.chargeAt(reply.place);
  const request = run.entry(reply.request)?.request;
  const sessionId = run.subagentAt(reply.place)?.id ?? run.data.session.id;
  const about = [
    run.phrase(reply.model),
    charge && many(tokensOf(charge), "token"),
    charge?.cost && dollars(charge.cost),
  ];
  const wanted = reply.parts.findIndex((part) => part.kind === "call" && part.call === target);
  return (
    <Said place={reply.place} icon="model" who="Model" about={about.filter(Boolean).join(" · ")}>
      {request !== undefined && (
        <Disclosure summary="What it was sent">
          {() => <SentRequest request={request} sessionId={sessionId} />}
        </Disclosure>
      )}
      {reply.parts.length === 0 && <p class="redacted">The reply was empty.</p>}
      <Some of={reply.parts} atFirst={Math.max(20, wanted + 1)} noun="parts">
        {(part, index) => <ReplyPartView key={index} part={part} target={target} />}
      </Some>
    </Said>
  );
}

/** A turn's end is shown as the outcome shows it, so that an answer with red tests is not green here. */
function Landmark({ place }: { place: EntryNumber }) {
  const { run, to } = useRun();
  const entry = run.entry(place);
  if (entry === undefined) return null;
  const outcome = run.data.turns.find((turn) => turn.endedAt === place)?.outcome;
  return (
    <p class="landmark">
      <Badge
        tone={entry.cutOff ? "quiet" : run.trusted(outcome?.tone ?? entry.tone)}
        to={to("timeline", place)}
      >
        <Marked text={outcome?.text ?? run.phrase(entry.title)} />
        {entry.cutOff && " (cut off)"}
      </Badge>
    </p>
  );
}

function MessageBody({ message, target }: { message: Message; target: CallId | undefined }) {
  const { run, search } = useRun();
  const { place } = message;
  switch (message.kind) {
    case "event":
      return <Landmark place={place} />;
    case "reply":
      return <ReplyView reply={message} target={target} />;
    case "setup": {
      const { texts = [], title = 0 } = run.entry(place) ?? {};
      return (
        <Said place={place} icon="engine" who="Setup" about={run.phrase(title)}>
          <Disclosure summary="The system prompt, the tools and the settings" isOpen={search?.inTexts(texts)}>
            {() => <NamedTexts texts={texts} />}
          </Disclosure>
        </Said>
      );
    }
    case "command":
      return (
        <Said place={place} icon="user" who="User" about="ran this, and not the model">
          <CallCard id={message.call} target={target} />
        </Said>
      );
    case "user":
      return (
        <Said place={place} icon="user" who={run.subagentAt(place) ? "Parent" : "User"}>
          <div class="bubble">
            <Text id={message.text} isProse />
            <Images ids={run.entry(place)?.images} />
          </div>
        </Said>
      );
    case "note":
      return (
        <Said place={place} icon="engine" who="Engine" about="a note for the model">
          <Text id={message.text} />
        </Said>
      );
  }
}

function JournalChoice({ childId }: { childId: string | undefined }) {
  const { run, to } = useRun();
  const { children } = run.data;
  if (children.length === 0) return null;
  return (
    <label class="choice">
      Conversation of
      <select
        value={childId ?? ""}
        onChange={({ currentTarget }) =>
          navigate(to("conversation", run.placeOf(1, currentTarget.value || undefined)), { isQuiet: true })
        }
      >
        <option value="">the session</option>
        {children.map(({ id, name }) => (
          <option key={id} value={id} disabled={run.placeOf(1, id) === 0}>
            {name}
          </option>
        ))}
      </select>
    </label>
  );
}

export function Conversation() {
  const { run, route, search, to } = useRun();
  const { messages, calls } = run.data;
  const entry = run.entry(route.place);
  const child = entry?.child;
  const ofJournal = useMemo(
    () => messages.filter(({ place }) => run.entry(place)?.child === child),
    [run, child],
  );
  // A search covers the subagents too.
  const listed = useMemo(
    () => (search ? messages.filter((each) => search.inMessage(each)) : ofJournal),
    [search, ofJournal],
  );

  const isMessage = ofJournal.some(({ place }) => place === route.place);
  const targetCall = isMessage ? undefined : entry?.calls?.[0];
  const wanted = calls[targetCall ?? -1]?.message ?? route.place;
  const target =
    route.place === 0 ? undefined : (ofJournal.find(({ place }) => place >= wanted) ?? ofJournal.at(-1));
  const index = target === undefined ? -1 : listed.indexOf(target);
  useUnhidden(target !== undefined && index < 0);
  useScrollToTarget();

  if (messages.length === 0)
    return (
      <EmptyState icon="chat" title="There is no conversation to show">
        <Link to={to("timeline")}>The timeline</Link> has whatever the journal holds.
      </EmptyState>
    );
  if (listed.length === 0) return <NoMatch among="message" />;
  const page = pageAround(listed, index, MESSAGES_A_PAGE);
  const pager = <Pager page={page} noun="Messages" addressOf={({ place }) => to("conversation", place)} />;
  const childId = run.subagentAt(route.place)?.id;
  const isLastPage = page.shown.at(-1) === ofJournal.at(-1);
  return (
    <div class="conversation">
      {search ? (
        <p class="faint" role="status">
          {grouped(listed.length)} of {many(messages.length, "message")}
        </p>
      ) : (
        <JournalChoice childId={childId} />
      )}
      {pager}
      {page.shown.map((message) => {
        const marks = [
          message === target && targetCall === undefined && "target",
          run.entry(message.place)?.cutOff && "cut-off",
        ];
        return (
          <article key={message.place} class={["message", ...marks].filter(Boolean).join(" ")} tabIndex={-1}>
            <MessageBody message={message} target={targetCall} />
          </article>
        );
      })}
      {isLastPage && run.data.damage.some((damage) => damage.childId === (childId ?? null)) && (
        <Notice tone="bad">The journal is damaged here, so the rest of this conversation is unknown.</Notice>
      )}
      {pager}
    </div>
  );
}
