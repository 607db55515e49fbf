// What the model was sent in one request.
import { many } from "../../../explain/amounts.ts";
import type { ModelRequest } from "../../data.ts";
import { Link } from "../kit/address.tsx";
import { Disclosure, Notice, Some } from "../kit/parts.tsx";
import { useRun } from "./context.ts";
import { NamedTexts } from "./text.tsx";

/** The system prompt and the tools, which are long and seldom what a reader looks for. */
const HEAD_PARTS = 2;

function Part({ id, isFolded }: { id: number; isFolded: boolean }) {
  const { run, to } = useRun();
  const part = run.data.sent.parts[id];
  if (part === undefined) return null;
  const texts = () => <NamedTexts texts={part.texts} lines={10} />;
  if (isFolded)
    return (
      <div class="part">
        <Disclosure summary={run.phrase(part.from)}>{texts}</Disclosure>
      </div>
    );
  return (
    <div class="part">
      <p class="part-head">
        <b>{run.phrase(part.from)}</b>
        {part.place !== undefined && (
          <Link to={to("timeline", part.place)}>Event {run.sequenceAt(part.place)}</Link>
        )}
      </p>
      {texts()}
    </div>
  );
}

export function SentRequest({ request, sessionId }: { request: ModelRequest; sessionId: string }) {
  const { run } = useRun();
  const exact = !run.data.session.redacted && (
    <p class="faint">
      For its exact bytes: <code>{`lawful replay ${sessionId} --request ${request.number}`}</code>
    </p>
  );
  if ("problem" in request)
    return (
      <div class="request">
        <Notice tone="quiet">{run.phrase(request.problem)}</Notice>
        {exact}
      </div>
    );

  const { list, length, tail, repeated, isRewritten } = request;
  const parts = [
    ...(run.data.sent.lists[list] ?? []).slice(0, length),
    ...(tail === undefined ? [] : [tail]),
  ];
  const show = (from: number, until: number, fromEnd: boolean) => (
    <Some of={parts.slice(from, until)} atFirst={30} noun="parts" fromEnd={fromEnd}>
      {(id, index) => <Part key={from + index} id={id} isFolded={from + index < HEAD_PARTS} />}
    </Some>
  );
  return (
    <div class="request">
      {isRewritten && (
        <Notice tone="warning">
          Some of the previous request was cut, replaced or dropped, as by a compaction or a rewind. This is
          what was left.
        </Notice>
      )}
      {repeated > 0 && (
        <Disclosure summary={`${many(repeated, "part")} as in the previous request`}>
          {() => show(0, repeated, true)}
        </Disclosure>
      )}
      {show(repeated, parts.length, false)}
      {exact}
    </div>
  );
}
