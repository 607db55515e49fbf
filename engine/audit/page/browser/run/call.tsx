// A call beside its result, with what it changed and the calls that its code made.
import { many } from "../../../explain/amounts.ts";
import type { Call, CallId, FileChange } from "../../data.ts";
import { Link } from "../kit/address.tsx";
import { duration } from "../kit/format.ts";
import { Icon } from "../kit/icon.tsx";
import { Badge, Disclosure, Some } from "../kit/parts.tsx";
import { useRun } from "./context.ts";
import { ChangeBody, Diff, LineCounts } from "./diff.tsx";
import { Images, Marked, NamedTexts, Text } from "./text.tsx";

const DIFF_LINES = 24;

/** Such as "bash npm test", on one line. */
export function CallName({ call }: { call: Call }) {
  const { run } = useRun();
  return (
    <span class="call-name truncate">
      <b>{run.phrase(call.name)}</b> <Marked text={run.phrase(call.subject)} />
    </span>
  );
}

export function ChangeList({ changes }: { changes: readonly FileChange[] }) {
  const { run, to } = useRun();
  return (
    <Some of={changes} atFirst={5} noun="files">
      {(change, index) => (
        <div class="call-change" key={index}>
          <p class="change-head">
            <Icon name="file" />
            <Link class="path" to={to("changes", run.phrase(change.path))}>
              <Marked text={run.phrase(change.path)} />
            </Link>
            <span class="faint">{change.change}</span>
            <LineCounts changes={[change]} />
          </p>
          <ChangeBody change={change} lines={DIFF_LINES} />
        </div>
      )}
    </Some>
  );
}

/** What the call did to files, or else what it asked to do. */
function Edits({ id, call }: { id: CallId; call: Call }) {
  const changes = useRun().run.changesBy(id);
  const showsAsked = call.patch !== undefined && changes.every(({ patch }) => patch === undefined);
  return (
    <>
      <ChangeList changes={changes} />
      {showsAsked && call.patch !== undefined && (
        <div class="call-change">
          <p class="change-head faint">What the call asks for</p>
          <Diff patch={call.patch} lines={DIFF_LINES} />
        </div>
      )}
    </>
  );
}

function Result({ call: { result, jobResult, images } }: { call: Call }) {
  if (result === undefined && jobResult === undefined) return <p class="redacted">No result is recorded.</p>;
  return (
    <>
      {result !== undefined && (
        <div class="named">
          <p class="label">result</p>
          <Text id={result} />
        </div>
      )}
      {jobResult !== undefined && (
        <div class="named">
          <p class="label">the job's end</p>
          <Text id={jobResult} />
        </div>
      )}
      <Images ids={images} />
    </>
  );
}

function NestedCalls({ ids, target }: { ids: readonly CallId[]; target: CallId | undefined }) {
  const { search } = useRun();
  const wanted = ids.indexOf(target ?? -1);
  const shown =
    search !== null && ids.some((id) => search.inCall(id)) && wanted < 0
      ? ids.filter((id) => search.inCall(id))
      : ids;
  return (
    <div class="nested">
      <Disclosure summary={`${many(ids.length, "call")} from its code`} isOpen={wanted >= 0 || shown !== ids}>
        {() => (
          <Some of={shown} atFirst={Math.max(20, wanted + 1)} noun="calls">
            {(id) => <CallCard key={id} id={id} target={target} />}
          </Some>
        )}
      </Disclosure>
    </div>
  );
}

interface CallCardProps {
  id: CallId;
  /** The call that the address names. */
  target?: CallId | undefined;
  /** Beside an event, which has its own texts, the result is left out. */
  isInTimeline?: boolean;
}

export function CallCard({ id, target, isInTimeline = false }: CallCardProps) {
  const { run, to } = useRun();
  const call = run.data.calls[id];
  if (call === undefined) return null;
  const { status, childId } = call;
  const subagent = run.data.children.find((child) => child.id === childId);
  const refusal = run.data.interventions.findLast((each) => each.call === id);
  return (
    <div class={id === target ? "call target" : "call"} tabIndex={-1}>
      <div class="call-head">
        <Icon name="terminal" />
        <CallName call={call} />
        {Boolean(call.ms) && <span class="faint wide-only">{duration(call.ms ?? 0)}</span>}
        <Badge tone={status.tone}>{run.phrase(status.text)}</Badge>
        <Link to={isInTimeline ? to("conversation", call.place) : to("timeline", status.place)}>
          {isInTimeline ? "In context" : "Why"}
        </Link>
      </div>
      {refusal !== undefined && (
        <p class={`call-grounds ${refusal.tone}`}>
          <b>{refusal.text}:</b> {refusal.grounds}
        </p>
      )}
      <div class="call-body">
        <div>
          {call.fields.length === 0 && <p class="redacted">No arguments</p>}
          <NamedTexts texts={call.fields} />
        </div>
        {!isInTimeline && (
          <div>
            <Result call={call} />
          </div>
        )}
      </div>
      <Edits id={id} call={call} />
      {subagent !== undefined && (
        <p class="call-foot">
          <Badge tone={subagent.status.tone}>{subagent.status.text}</Badge>
          <Link to={to("conversation", run.placeOf(1, subagent.id))}>
            Read the conversation of {subagent.name}
          </Link>
        </p>
      )}
      {call.nested && !isInTimeline && <NestedCalls ids={call.nested} target={target} />}
    </div>
  );
}
