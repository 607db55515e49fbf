// One event, opened: what it is about, and the grounds of its decision.
import type { EntryNumber, ReportEntry } from "../../data.ts";
import { Link } from "../kit/address.tsx";
import { dollars } from "../kit/format.ts";
import { Notice, Some } from "../kit/parts.tsx";
import { CallCard, ChangeList } from "./call.tsx";
import { useRun } from "./context.ts";
import { SentRequest } from "./request.tsx";
import { Images, Marked, NamedTexts } from "./text.tsx";

function Grounds({ entry: { input, state, rule, outcome, laws } }: { entry: ReportEntry }) {
  const { run } = useRun();
  const [name, file, does] = rule.map((id) => run.phrase(id));
  return (
    <dl class="grounds">
      <dt>Input</dt>
      <dd>{run.phrase(input)}</dd>
      {state.length > 0 && <dt>State</dt>}
      {state.map(([fact, value], index) => (
        <dd key={index} class="fact">
          <span class="faint">{run.phrase(fact)}</span>
          <span>
            <Marked text={run.phrase(value)} />
          </span>
        </dd>
      ))}
      <dt>Rule</dt>
      <dd>
        <b>{name}</b> in <code>{file}</code>. {does}
      </dd>
      <dt>Outcome</dt>
      <dd>{run.phrase(outcome)}</dd>
      {laws.length > 0 && <dt>Laws</dt>}
      {laws.map(([law, says]) => (
        <dd key={law}>
          <code class="law">{run.phrase(law)}</code> <span class="faint">{run.phrase(says)}</span>
        </dd>
      ))}
    </dl>
  );
}

function DamageDetail({ place }: { place: EntryNumber }) {
  const { run } = useRun();
  return (
    <article>
      <p class="about">{run.nameOf(place)}</p>
      <h2>The journal is damaged here</h2>
      <Notice tone="bad">{run.data.damage.find(({ childId }) => childId === null)?.message}</Notice>
      <p>
        Nothing from here on is shown or counted. Export the run again from the home that holds it, or compare
        this copy with one that you trust.
      </p>
    </article>
  );
}

export function EventDetail({ place }: { place: EntryNumber }) {
  const { run, to } = useRun();
  const entry = run.entry(place);
  if (entry === undefined) return <DamageDetail place={place} />;
  const cost = run.chargeAt(place)?.cost;
  const about = [
    run.nameOf(place),
    run.phrase(entry.type),
    run.phrase(entry.ts),
    cost && `about ${dollars(cost)}`,
  ];
  const { calls = [], request } = entry;
  return (
    <article>
      <p class="about">{about.filter(Boolean).join(" · ")}</p>
      <h2>{run.phrase(entry.title)}</h2>
      {run.findingsAt(place).map(({ kind, message }, index) => (
        <Notice key={index} tone={kind === "undetermined" ? "warning" : "bad"}>
          <b>The audit found here:</b> {kind.replace("_", " ")}: <Marked text={message} />
        </Notice>
      ))}
      {entry.cutOff && (
        <Notice tone="warning">
          A later rewind or fork cut this event off. It happened, but the model no longer sees it.
        </Notice>
      )}
      {request !== undefined && (
        <section>
          <h3>What the model was sent</h3>
          <SentRequest request={request} sessionId={run.subagentAt(place)?.id ?? run.data.session.id} />
        </section>
      )}
      <Some of={calls} atFirst={10} noun="calls">
        {(id) => <CallCard key={id} id={id} isInTimeline />}
      </Some>
      {calls.length === 0 && run.changesAt(place).length > 0 && (
        <div class="call">
          <ChangeList changes={run.changesAt(place)} />
        </div>
      )}
      <NamedTexts texts={entry.texts} lines={8} />
      <Images ids={entry.images} />
      <section>
        <h3>Why</h3>
        <Grounds entry={entry} />
      </section>
      <p>
        <Link to={to("conversation", place)}>Find this in the conversation</Link>
      </p>
    </article>
  );
}
