// Each turn with its own task, outcome, tests and answer.
import { grouped } from "../../../explain/amounts.ts";
import type { TestRun, Turn } from "../../data.ts";
import { Link } from "../kit/address.tsx";
import { duration } from "../kit/format.ts";
import { Badge, EmptyState, Notice, Some } from "../kit/parts.tsx";
import { useRun } from "./context.ts";
import { Images, Text } from "./text.tsx";

function Tests({ tests }: { tests: TestRun }) {
  const { run, to } = useRun();
  return (
    <Notice tone={run.trusted(tests.tone)}>
      <Link to={to("timeline", tests.place)}>{tests.text}</Link> <span class="faint">({tests.exit})</span>
      <code class="test-command truncate" title={tests.command}>
        {tests.command}
      </code>
      {tests.groups.map(({ text, count, names }) => (
        <div key={text} class="test-group">
          <b>
            {grouped(count)} {text}
          </b>
          <Some of={names} atFirst={5} noun="tests">
            {(name, index) => <code key={index}>{name}</code>}
          </Some>
        </div>
      ))}
    </Notice>
  );
}

function TurnView({ turn, number }: { turn: Turn; number: number }) {
  const { run, to } = useRun();
  const { outcome, task, tests, error, answer, cutOff } = turn;
  const [from, until] = [run.entry(turn.place)?.at ?? 0, run.entry(turn.endedAt ?? 0)?.at];
  return (
    <article class={cutOff ? "turn cut-off" : "turn"}>
      <header>
        <h3>Turn {number}</h3>
        <span class="turn-outcome">
          <Badge tone={cutOff ? "quiet" : run.trusted(outcome.tone)} to={to("timeline", outcome.place)}>
            {outcome.text}
          </Badge>
        </span>
        {cutOff && <span class="tag warning">cut off by a rewind</span>}
        <span class="faint">{until !== undefined && duration(until - from)}</span>
        <Link to={to("conversation", turn.askedAt)}>Read</Link>
      </header>
      <p class="label">Task</p>
      <div class="task">
        {task === null ? (
          <p class="redacted">A subagent's report started this turn.</p>
        ) : (
          <Text id={task} isProse lines={6} />
        )}
        <Images ids={run.entry(turn.askedAt)?.images} />
      </div>
      {(tests !== null || turn.concerns.length > 0) && <p class="label">Checks</p>}
      {tests !== null && <Tests tests={tests} />}
      {turn.concerns.map(({ tone, text, place }) => (
        <Notice key={`${place} ${text}`} tone={tone}>
          <Link to={to("timeline", place)}>{text}</Link>
        </Notice>
      ))}
      {error !== null && <p class="label">Error</p>}
      {error !== null && <Text id={error} lines={6} />}
      {answer.length > 0 && <p class="label">Answer</p>}
      {answer.map((id) => (
        <div key={id} class="answer">
          <Text id={id} isProse />
        </div>
      ))}
    </article>
  );
}

export function Turns() {
  const { run } = useRun();
  const { turns, session } = run.data;
  if (turns.length === 0 && run.isPartial)
    return (
      <EmptyState icon="bad" title="No turn comes before the damage">
        Export the run again from the home that holds it.
      </EmptyState>
    );
  if (turns.length === 0)
    return (
      <EmptyState icon="chat" title="No turn has started">
        Give it a task: <code>{`lawful resume ${session.name ?? session.id} "TASK"`}</code>
      </EmptyState>
    );
  return (
    <Some of={turns} atFirst={10} noun="turns" fromEnd>
      {(turn, index) => <TurnView key={turn.place} turn={turn} number={index + 1} />}
    </Some>
  );
}
