// One run, kept up to date, with what a person can do to it.
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { many } from "../../../audit/explain/amounts.ts";
import { Link } from "../../../audit/page/browser/kit/address.tsx";
import { Icon } from "../../../audit/page/browser/kit/icon.tsx";
import { Notice } from "../../../audit/page/browser/kit/parts.tsx";
import { RunView } from "../../../audit/page/browser/run/run-view.tsx";
import type { Continued, RunState, RunStatus } from "../data.ts";
import { type Polled, request, useAction, usePolled } from "./api.ts";
import { Alert, Blocked, Loaded, useTitle } from "./parts.tsx";

const CAN_CANCEL: RunStatus[] = ["running", "waiting", "interrupted"];
const CAN_RESUME: RunStatus[] = ["waiting", "interrupted", "failed", "limit", "cancelled"];

type KnownRun = Required<RunState>;

/** The report is sent again only when a journal has moved. */
export function useRunState(id: string): Polled<KnownRun> {
  const route = `/console/runs/${encodeURIComponent(id)}`;
  return usePolled<KnownRun>(route, {
    everyMs: (run) => (run?.status === "running" ? 500 : 1500),
    async load(signal, earlier) {
      const run = await request<RunState>(`${route}?known=${earlier?.version ?? ""}`, { signal });
      return { ...earlier, ...run } as KnownRun;
    },
  });
}

function Composer(props: {
  status: RunStatus;
  onSend(text: string): void;
  onClose(): void;
  isBusy: boolean;
}) {
  const [text, setText] = useState("");
  const box = useRef<HTMLTextAreaElement>(null);
  useLayoutEffect(() => box.current?.focus(), []);
  const submit = (event: Event): void => {
    event.preventDefault();
    if (text.trim() !== "") props.onSend(text);
  };
  const onKeyDown = (event: KeyboardEvent): void => {
    if (event.key === "Escape") props.onClose();
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) submit(event);
  };
  const joins = props.status === "running" || props.status === "waiting";
  return (
    <form class="composer" onSubmit={submit}>
      <label class="field">
        <span class="label">Message</span>
        <textarea
          ref={box}
          rows={3}
          required
          value={text}
          onInput={({ currentTarget }) => setText(currentTarget.value)}
          onKeyDown={onKeyDown}
        />
      </label>
      <div class="form-foot">
        <span class="faint grow">
          {joins ? "The model gets it with its next request." : "It starts a new turn."}
        </span>
        <button type="button" class="button" onClick={props.onClose}>
          Close
        </button>
        <button type="submit" class="button primary" title="Ctrl+Enter" aria-disabled={props.isBusy}>
          Send
        </button>
      </div>
    </form>
  );
}

function LiveRun({ run, refresh }: { run: KnownRun; refresh(): void }) {
  const { report, status, waiting, unread, parentId } = run;
  const { id, name } = report.session;
  const [open, setOpen] = useState<"message" | "cancel" | null>(null);
  const [blocked, setBlocked] = useState<Extract<Continued, { state: "blocked" }> | null>(null);
  const action = useAction();
  const messageButton = useRef<HTMLButtonElement>(null);
  useTitle(name ?? id);
  useLayoutEffect(() => setBlocked(null), [status]);

  const close = (): void => {
    setOpen(null);
    messageButton.current?.focus();
  };
  const post = (route: string, body = {}): void =>
    action.run(async () => {
      const reply = await request<Partial<Continued>>(`/console/runs/${id}/${route}`, { body });
      const isBlocked = reply.state === "blocked";
      setBlocked(isBlocked ? (reply as typeof blocked) : null);
      // A message that was not sent stays in its box.
      if (!isBlocked) close();
      refresh();
    });
  const toggle = (form: typeof open) => () => setOpen(open === form ? null : form);

  const actions = parentId === null && (
    <div class="actions">
      {CAN_RESUME.includes(status) && waiting === 0 && (
        <button type="button" class="button" aria-disabled={action.isBusy} onClick={() => post("resume")}>
          <Icon name="next" />
          Resume
        </button>
      )}
      <button
        ref={messageButton}
        type="button"
        class="button"
        aria-expanded={open === "message"}
        onClick={toggle("message")}
      >
        <Icon name="chat" />
        Send a message
      </button>
      {CAN_CANCEL.includes(status) && (
        <button
          type="button"
          class="button danger"
          aria-expanded={open === "cancel"}
          onClick={toggle("cancel")}
        >
          <Icon name="block" />
          Cancel
        </button>
      )}
    </div>
  );
  return (
    <RunView data={report} base={`/runs/${id}`} actions={actions}>
      <div class="run-notices" aria-live="polite">
        {open === "cancel" && CAN_CANCEL.includes(status) && (
          <Notice tone="bad">
            <div class="form-foot">
              <span class="grow">
                This stops the turn, its commands and its subagents. Changed files stay.
              </span>
              <button type="button" class="button" onClick={close}>
                Keep it
              </button>
              <button
                type="button"
                class="button danger"
                aria-disabled={action.isBusy}
                onClick={() => post("cancel")}
              >
                {action.isBusy ? "Stopping…" : "Cancel the run"}
              </button>
            </div>
          </Notice>
        )}
        {open === "message" && (
          <Composer
            status={status}
            isBusy={action.isBusy}
            onSend={(text) => post("messages", { text })}
            onClose={close}
          />
        )}
        <Alert failure={action.failure} />
        {blocked !== null && (
          <Notice tone="warning">
            {open === "message" && "The message was not sent. "}
            <Blocked {...blocked} />
          </Notice>
        )}
        {parentId !== null && (
          <Notice tone="quiet">
            This is a subagent. <Link to={`/runs/${parentId}`}>Go to its parent</Link>
          </Notice>
        )}
        {waiting > 0 && (
          <Notice tone="warning">
            {many(waiting, "call waits", "calls wait")} for approval.{" "}
            <Link to={`/approvals/${id}`}>Review</Link>
          </Notice>
        )}
        {status === "waiting" && waiting === 0 && parentId === null && (
          <Notice tone="warning">
            Its question has been answered or has expired, which the run records when it continues. Resume it.
          </Notice>
        )}
        {unread.length > 0 && (
          <Notice tone="quiet">
            <p class="truncate">
              {many(unread.length, "message waits", "messages wait")} for the run: {unread.at(-1)}
            </p>
          </Notice>
        )}
      </div>
    </RunView>
  );
}

export function RunScreen({ id }: { id: string }) {
  const run = useRunState(id);
  return (
    <Loaded from={run} what="the run">
      {(data) => <LiveRun run={data} refresh={run.refresh} />}
    </Loaded>
  );
}
