// What the console's screens share.
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import { dateAndTime } from "../../../audit/page/browser/kit/format.ts";
import { Badge, EmptyState, Notice } from "../../../audit/page/browser/kit/parts.tsx";
import type { Tone } from "../../../audit/page/data.ts";
import type { Continued, RunStatus } from "../data.ts";
import type { Failure, Polled } from "./api.ts";

/** An answer is not green, since only the run's own page knows whether anything speaks against it. */
export const STATUSES: Record<RunStatus, [name: string, tone: Tone]> = {
  running: ["Running", "plain"],
  waiting: ["Waiting", "warning"],
  answered: ["Answered", "quiet"],
  failed: ["Failed", "bad"],
  limit: ["At a limit", "warning"],
  interrupted: ["Interrupted", "warning"],
  cancelled: ["Cancelled", "quiet"],
  idle: ["Idle", "quiet"],
};

export function StatusBadge({ status }: { status: RunStatus }) {
  const [name, tone] = STATUSES[status];
  return (
    <Badge tone={tone} icon={status === "answered" ? "good" : tone}>
      {name}
    </Badge>
  );
}

const UNITS = [
  ["d", 86_400_000],
  ["h", 3_600_000],
  ["min", 60_000],
] as const;

export function Age({ ts }: { ts: string }) {
  const ms = Date.now() - Date.parse(ts);
  const unit = UNITS.find(([, length]) => Math.abs(ms) >= length);
  const span = unit && `${Math.round(Math.abs(ms) / unit[1])} ${unit[0]}`;
  return (
    <time dateTime={ts} title={dateAndTime(ts)}>
      {span === undefined ? "just now" : ms > 0 ? `${span} ago` : `in ${span}`}
    </time>
  );
}

export function sentence(text: string): string {
  return `${text.replace(/^[a-z]+\b(?!_)/, (word) => word.charAt(0).toUpperCase() + word.slice(1)).replace(/\.$/, "")}.`;
}

export function useTitle(title: string): void {
  useLayoutEffect(() => {
    document.title = `${title}: lawful`;
  }, [title]);
}

export function Screen(props: { title: string; aside?: ComponentChildren; children: ComponentChildren }) {
  useTitle(props.title);
  return (
    <div class="screen">
      <header class="screen-head">
        <h1 tabIndex={-1}>{props.title}</h1>
        {props.aside}
      </header>
      {props.children}
    </div>
  );
}

export function Alert({ failure }: { failure: Failure | undefined }) {
  if (failure === undefined) return null;
  return (
    <div role="alert">
      <Notice tone="bad">{sentence(failure.message)}</Notice>
    </div>
  );
}

interface LoadedProps<Data> {
  from: Polled<Data>;
  /** Such as "the runs". */
  what: string;
  children(data: Data): ComponentChildren;
}

/** Data that has come stays in view when a later request fails. */
export function Loaded<Data>({ from: { data, failure, refresh }, what, children }: LoadedProps<Data>) {
  const retry = (
    <button type="button" class="link" onClick={refresh}>
      Try again
    </button>
  );
  if (data !== undefined)
    return (
      <>
        {/* The frame says when the process does not answer. */}
        {failure !== undefined && failure.status !== 0 && (
          <Notice tone="warning">
            This may be out of date: {failure.message}. {retry}
          </Notice>
        )}
        {children(data)}
      </>
    );
  if (failure !== undefined)
    return (
      <EmptyState icon="bad" title={`Could not load ${what}`}>
        {sentence(failure.message)} {retry}, or <a href="#/runs">go to the runs</a>.
      </EmptyState>
    );
  return (
    <div class="loading" role="status">
      <EmptyState icon="plain" title={`Loading ${what}`}>
        If this takes long, look at the terminal that started the console.
      </EmptyState>
    </div>
  );
}

export function Command({ text }: { text: string }) {
  const [isCopied, setCopied] = useState(false);
  const copy = (): void =>
    void navigator.clipboard.writeText(text).then(
      () => setCopied(true),
      () => {},
    );
  return (
    <span class="command">
      <code>{text}</code>
      {isSecureContext && (
        <button type="button" class="button" onClick={copy}>
          {isCopied ? "Copied" : "Copy"}
        </button>
      )}
    </span>
  );
}

export function Blocked({ problem, command }: Extract<Continued, { state: "blocked" }>) {
  return (
    <>
      The console cannot continue the run: {problem.replace(/\.$/, "")}. Continue it in a terminal:
      <Command text={command} />
    </>
  );
}

interface ChoicesProps<Value> {
  name: string;
  value: Value;
  options: { value: Value; label: ComponentChildren }[];
  onChange(value: Value): void;
}

export function Choices<Value extends string>({ name, value, options, onChange }: ChoicesProps<Value>) {
  return (
    <fieldset class="choices" aria-label={name}>
      {options.map((option) => (
        <button
          key={option.value}
          type="button"
          aria-pressed={option.value === value}
          onClick={() => onChange(option.value)}
        >
          {option.label}
        </button>
      ))}
    </fieldset>
  );
}
