// The inbox of approvals: the calls that wait, and the chosen one in full.
import { useEffect, useMemo, useState } from "preact/hooks";
import { grouped } from "../../../audit/explain/amounts.ts";
import { Link, navigate } from "../../../audit/page/browser/kit/address.tsx";
import { Card, EmptyState, Notice } from "../../../audit/page/browser/kit/parts.tsx";
import { Run } from "../../../audit/page/browser/run/run.ts";
import { ChangesView } from "../../../audit/page/browser/run/run-view.tsx";
import { withHiddenShown } from "../../../views/hidden-characters.ts";
import type { Continued, WaitingCall } from "../data.ts";
import { Failure, request, useAction, usePolled } from "./api.ts";
import { Age, Alert, Blocked, Loaded, Screen } from "./parts.tsx";
import { useRunState } from "./run.tsx";

const MAX_LISTED = 200;
const MAX_REASON_LENGTH = 4000;

interface Answered {
  call: WaitingCall;
  approved: boolean;
  next: Continued;
}

function subjectOf({ tool_call: call }: WaitingCall): string {
  const subject = call.arguments.command ?? call.arguments.path ?? call.arguments.url;
  return withHiddenShown(typeof subject === "string" ? `${call.name}: ${subject.slice(0, 200)}` : call.name);
}

/** Nothing is left out, invisible characters are shown by their codes, and a wrapped line cannot pass for two. */
function Exact({ name, value }: { name: string; value: unknown }) {
  const text = typeof value === "string" ? value : JSON.stringify(value, null, 2);
  return (
    <div class="named">
      <span class="label">{withHiddenShown(name)}</span>
      <div class="text code">
        <pre class="exact">
          {text.split("\n").map((line, index) => (
            <span key={index}>{withHiddenShown(line)}</span>
          ))}
        </pre>
      </div>
    </div>
  );
}

async function answer(
  call: WaitingCall,
  approved: boolean,
  reason: string,
  key: string | undefined,
): Promise<Answered> {
  const route = `/approvals/${call.id}/${approved ? "approve" : "deny"}`;
  const { continues } = await request<{ continues: boolean }>(route, { body: { reason }, key }).catch(
    (failure: Failure) => {
      const isWrongKey = key !== undefined && (failure.status === 401 || failure.status === 403);
      throw isWrongKey
        ? new Failure(
            failure.status,
            "that is not the server's LAWFUL_APPROVAL_KEY; if it has none, use lawful approve on its machine",
          )
        : failure;
    },
  );
  if (continues) return { call, approved, next: { state: "queued" } };
  const root = call.root_session_id;
  // The answer is durable, whatever happens to the resume.
  const next = await request<Continued>(`/console/runs/${root}/resume`, { body: {} }).catch(
    ({ message }: Failure): Continued => ({
      state: "blocked",
      problem: message,
      command: `lawful resume ${root}`,
    }),
  );
  return { call, approved, next };
}

interface QuestionProps {
  call: WaitingCall;
  /** Null if approving takes no key of its own. */
  approvalKey: [key: string, set: (key: string) => void] | null;
  onAnswer(answered: Answered): void;
}

function AnswerForm({ call, approvalKey, onAnswer }: QuestionProps) {
  const [reason, setReason] = useState("");
  const { run, isBusy, failure } = useAction();
  const give = (approved: boolean) => () =>
    run(async () =>
      onAnswer(await answer(call, approved, reason, approved ? approvalKey?.[0].trim() : undefined)),
    );
  return (
    <div class="answer-form">
      <label class="field">
        <span class="label">Reason (optional; the model is told the reason for a denial)</span>
        <input
          maxLength={MAX_REASON_LENGTH}
          value={reason}
          onInput={({ currentTarget }) => setReason(currentTarget.value)}
        />
      </label>
      {approvalKey !== null && (
        <label class="field">
          <span class="label">LAWFUL_APPROVAL_KEY (to approve; it is not stored)</span>
          <input
            type="password"
            autocomplete="off"
            value={approvalKey[0]}
            onInput={({ currentTarget }) => approvalKey[1](currentTarget.value)}
          />
        </label>
      )}
      <Alert failure={failure} />
      <div class="form-foot">
        <span class="faint grow">
          {call.writes === undefined
            ? "An approval covers this call once, and not the files that it reads."
            : "Approving applies these changes again."}
        </span>
        <button type="button" class="button danger" aria-disabled={isBusy} onClick={give(false)}>
          Deny
        </button>
        <button type="button" class="button primary" aria-disabled={isBusy} onClick={give(true)}>
          Approve
        </button>
      </div>
    </div>
  );
}

function Question(props: QuestionProps) {
  const { law, says, tool_call, writes, cwd, session_id, root_session_id: root, ...times } = props.call;
  const state = useRunState(root);
  const report = state.data?.report;
  const task = useMemo(() => {
    const text = report?.turns.at(-1)?.task ?? null;
    return report && text !== null ? new Run(report).textStart(text) : null;
  }, [report]);
  return (
    <div class="stack">
      <Card
        title={withHiddenShown(says)}
        name="question"
        aside={
          <span class="faint">
            Asked <Age ts={times.requested_at} />; expires <Age ts={times.expires_at} />
          </span>
        }
      >
        <dl>
          <dt>Policy</dt>
          <dd>
            <code>{withHiddenShown(law)}</code>
          </dd>
          <dt>Run</dt>
          <dd class="item-head">
            <Link class="truncate" to={`/runs/${root}/conversation`}>
              {task ?? root}
            </Link>
            {session_id !== root && <span class="tag">asked by a subagent</span>}
          </dd>
          <dt>Call</dt>
          <dd>
            <code>{withHiddenShown(tool_call.name)}</code> in <code>{withHiddenShown(cwd)}</code>
          </dd>
        </dl>
        <div class="arguments">
          {Object.entries(tool_call.arguments).map(([name, value]) => (
            <Exact key={name} name={name} value={value} />
          ))}
          {writes !== undefined && (
            <Exact name="It has run, and these changes were put back" value={writes} />
          )}
        </div>
        <AnswerForm {...props} />
      </Card>
      <section class="stack so-far" aria-label="Changes so far">
        <h2>Changes so far</h2>
        <Loaded from={state} what="the changes">
          {({ report }) => <ChangesView data={report} base={`/runs/${root}`} />}
        </Loaded>
      </section>
    </div>
  );
}

function Outcome({ call, approved, next }: Answered) {
  return (
    <Notice tone={next.state === "blocked" ? "warning" : approved ? "good" : "quiet"}>
      <b>{approved ? "Approved" : "Denied"}:</b> <code>{subjectOf(call)}</code>.{" "}
      {next.state === "blocked" ? (
        <Blocked {...next} />
      ) : (
        <>
          {next.state === "running"
            ? "The console has resumed the run."
            : "Its own process or server continues it. If that has stopped, resume it from its page."}{" "}
          <Link to={`/runs/${call.root_session_id}`}>Watch it</Link>
        </>
      )}
    </Notice>
  );
}

/** `chosen` is a question's id, or a run's for its oldest question. */
export function Approvals(props: { chosen: string | undefined; isServer: boolean; onAnswer(): void }) {
  const inbox = usePolled<{ data: WaitingCall[]; total: number }>(`/approvals?limit=${MAX_LISTED}`, {
    everyMs: () => 1500,
  });
  const [answered, setAnswered] = useState<Answered | null>(null);
  const approvalKey = useState("");
  const { chosen } = props;
  const calls = inbox.data?.data ?? [];
  const call = calls.find(
    ({ id, root_session_id }) => !chosen || chosen === id || chosen === root_session_id,
  );
  // The address is fixed to one question, so that no other can slide under the pointer.
  useEffect(() => call && navigate(`/approvals/${call.id}`, { isQuiet: true }), [call?.id, chosen]);

  const onAnswer = (given: Answered): void => {
    setAnswered(given);
    inbox.refresh();
    props.onAnswer();
    document.querySelector<HTMLElement>("h1")?.focus();
  };
  return (
    <Screen title="Approvals">
      <div class="answered" role="status">
        {answered !== null && <Outcome {...answered} />}
      </div>
      <Loaded from={inbox} what="the approvals">
        {({ total }) =>
          total === 0 ? (
            <div class="card">
              <EmptyState icon="shield" title="No call is waiting">
                A call appears here when a policy with <code>ask</code> holds it. Give a run its policies with{" "}
                <code>--laws FILE</code>.
              </EmptyState>
            </div>
          ) : (
            <div class="inbox">
              <nav class="card" aria-label="Waiting calls">
                <header class="card-head">
                  <h2>
                    {total > calls.length && `The oldest ${calls.length} of `}
                    {grouped(total)} waiting
                  </h2>
                </header>
                {calls.map((each) => (
                  <Link key={each.id} class="item" to={`/approvals/${each.id}`} isCurrent={each === call}>
                    <code class="truncate">{subjectOf(each)}</code>
                    <span class="faint truncate">
                      {each.law} · <Age ts={each.requested_at} />
                    </span>
                  </Link>
                ))}
              </nav>
              {call === undefined ? (
                <div class="card">
                  <EmptyState icon="good" title="That call no longer waits">
                    <Link to="/approvals">Open the oldest that does</Link>
                  </EmptyState>
                </div>
              ) : (
                <Question
                  key={`${call.id} ${call.requested_at}`}
                  call={call}
                  approvalKey={props.isServer ? approvalKey : null}
                  onAnswer={onAnswer}
                />
              )}
            </div>
          )
        }
      </Loaded>
    </Screen>
  );
}
