// What stands above every view of a run: its task, how it stands, and where it ran.
import type { ComponentChildren } from "preact";
import { many } from "../../../explain/amounts.ts";
import { Link } from "../kit/address.tsx";
import { dateAndTime, duration } from "../kit/format.ts";
import { Icon, type IconName } from "../kit/icon.tsx";
import { Badge, Notice } from "../kit/parts.tsx";
import { useRun } from "./context.ts";
import type { Run } from "./run.ts";

const TITLE_LENGTH = 160;

/** Of several turns, no one task may stand over another's outcome. */
function titleOf(run: Run): string {
  const { turns, session } = run.data;
  const task = turns.length === 1 && !session.redacted ? (turns[0]?.task ?? null) : null;
  if (task === null)
    return `${session.name ?? "A session"}${turns.length > 1 ? `, in ${turns.length} turns` : ""}`;
  const text = run.textStart(task).trim();
  const [line = ""] = text.slice(0, TITLE_LENGTH).split("\n", 1);
  return line.length < text.length ? `${line.trimEnd()} …` : line;
}

function Standing() {
  const { run, to } = useRun();
  const { turns, verdict } = run.data;
  const standing = turns.filter(({ cutOff }) => !cutOff);
  const last = standing.at(-1);
  const troubled = standing.slice(0, -1).filter(({ outcome }) => outcome.tone !== "good");
  const { isUntrusted } = run;
  const audit = verdict !== null && (
    <Badge tone={verdict.tone} to={to("outcome", "verdict")}>
      Audit: {verdict.word.toLowerCase()}
    </Badge>
  );
  return (
    <p class="standing">
      {isUntrusted && audit}
      {troubled.length > 0 && (
        <Badge
          tone={troubled.some(({ outcome }) => outcome.tone === "bad") ? "bad" : "warning"}
          to={to("outcome", "turns")}
        >
          {many(troubled.length, "earlier turn")} did not succeed
        </Badge>
      )}
      {last !== undefined && (
        <Badge tone={run.trusted(last.outcome.tone)} to={to("timeline", last.outcome.place)}>
          {turns.length > 1 && `Turn ${turns.indexOf(last) + 1}: `}
          {last.outcome.text}
        </Badge>
      )}
      {!isUntrusted && audit}
    </p>
  );
}

function Facts() {
  const { run } = useRun();
  const { session, entries } = run.data;
  const facts: [IconName, string | null | undefined | false][] = [
    ["model", session.models.join(", ")],
    ["folder", session.cwd],
    [
      "plain",
      entries[0] &&
        `${dateAndTime(run.phrase(entries[0].ts))}, for ${run.isPartial ? "at least " : ""}${duration(run.endTime)}`,
    ],
    ["block", session.redacted && "redacted: sizes stand for texts"],
    ["file", session.id],
  ];
  return (
    <p class="facts">
      {facts.map(
        ([icon, text]) =>
          text && (
            <span key={icon} class={icon === "file" ? "wide-only" : undefined}>
              <Icon name={icon} />
              {text}
            </span>
          ),
      )}
    </p>
  );
}

export function RunHeader({ actions }: { actions: ComponentChildren }) {
  const { run, to } = useRun();
  const damage = run.firstDamage;
  return (
    <header class="run-header">
      <div class="run-title">
        <h1>{titleOf(run)}</h1>
        {actions}
      </div>
      <div class="run-about">
        <Standing />
        <Facts />
      </div>
      {damage !== null && (
        <Notice tone="bad">
          <b>
            {run.damagePlace === null ? "A subagent's journal" : "The journal"} is damaged, incomplete or was
            changed.
          </b>{" "}
          Only the part before the damage is shown, so every list and total is partial.{" "}
          <Link to={to("timeline", damage)}>Go to the damage</Link>
        </Notice>
      )}
    </header>
  );
}
