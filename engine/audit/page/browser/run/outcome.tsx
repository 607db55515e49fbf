// What a run opens on: how it came out, what was refused, what it cost, and whether the journal can be trusted.
import type { ComponentChildren } from "preact";
import { grouped, many } from "../../../explain/amounts.ts";
import type { Finding, ReportVerdict } from "../../data.ts";
import { Link } from "../kit/address.tsx";
import { dollars } from "../kit/format.ts";
import { Badge, Card, Notice, Some } from "../kit/parts.tsx";
import { CallName } from "./call.tsx";
import { FileLink } from "./changes.tsx";
import { useRun, useScrollToTarget } from "./context.ts";
import { sumOf, tokensOf } from "./run.ts";
import { Tiles } from "./tiles.tsx";
import { Turns } from "./turns.tsx";

const LAW_TONES = { held: "good", broken: "bad", undetermined: "warning" } as const;

/** A card that an address can name. */
function Section(props: {
  name: string;
  title: string;
  aside?: ComponentChildren;
  children: ComponentChildren;
}) {
  const { route } = useRun();
  return (
    <div class={route.name === props.name ? "target" : undefined} tabIndex={-1}>
      <Card {...props} />
    </div>
  );
}

function Interventions() {
  const { run, to } = useRun();
  const { interventions, calls } = run.data;
  if (interventions.length === 0) return null;
  return (
    <Section name="interventions" title="Refusals and approvals">
      <Some of={interventions} atFirst={8} noun="calls">
        {({ tone, text, place, call: id, grounds, id: approval }) => {
          const call = calls[id ?? -1];
          const subagent = run.subagentAt(place);
          return (
            <Link key={place} class="item" to={call ? to("conversation", place) : to("timeline", place)}>
              <span class="item-head">
                <Badge tone={tone}>{text}</Badge>
                {subagent && <span class="tag truncate">{subagent.name}</span>}
                {call && <CallName call={call} />}
              </span>
              <span class="faint sentence">{grounds}</span>
              {tone === "warning" && (
                <span>
                  Open this to read the whole call. Then: <code>lawful approve {approval}</code>
                </span>
              )}
            </Link>
          );
        }}
      </Some>
    </Section>
  );
}

function Subagents() {
  const { run, to } = useRun();
  const { children } = run.data;
  if (children.length === 0) return null;
  return (
    <Section name="subagents" title="Subagents" aside={<span class="faint">{grouped(children.length)}</span>}>
      <Some of={children} atFirst={12} noun="subagents">
        {({ id, name, model, workspace, status, tokens, handBack, spawnedAt }) => (
          <div key={id} class="item">
            <span class="item-head">
              <Link class="truncate grow" to={to("conversation", run.placeOf(1, id) || spawnedAt)} title={id}>
                {name}
              </Link>
              <Badge tone={status.tone} to={to("timeline", status.place)}>
                {status.text}
              </Badge>
            </span>
            <span class="faint">
              {model} · {workspace} · {many(tokens, "token")}
            </span>
            {handBack !== null && (
              <Link class={`toned ${handBack.tone}`} to={to("timeline", handBack.place)}>
                Hand-back: {handBack.text}
              </Link>
            )}
          </div>
        )}
      </Some>
    </Section>
  );
}

function ChangedFiles() {
  const { run, to } = useRun();
  if (run.files.length === 0) return null;
  return (
    <Section name="file-list" title="Changed files" aside={<Link to={to("changes")}>See the diffs</Link>}>
      <Some of={run.files} atFirst={8} noun="files">
        {(file) => <FileLink key={file.path} file={file} />}
      </Some>
    </Section>
  );
}

function Spending() {
  const { run } = useRun();
  const { spenders, charges, children } = run.data;
  if (spenders.length === 0) return null;
  const tokens = sumOf(charges, tokensOf);
  const cached = Math.round((100 * sumOf(charges, (charge) => charge.tokens.cacheRead)) / tokens);
  const totals = [
    `${run.isPartial ? "at least " : ""}${many(tokens, "token")}`,
    cached > 0 && `${cached}% from the cache`,
    children.length > 0 && "with subagents",
  ];
  return (
    <Section
      name="spending"
      title="Cost"
      aside={<span class="faint">{totals.filter(Boolean).join(", ")}</span>}
    >
      {spenders.map(({ name, prices, requests, uncounted, tokens: used, cost }) => (
        <div key={`${name} ${prices}`} class="item">
          <span class="item-head">
            <span class="truncate grow" title={name}>
              {name}
            </span>
            <b>{prices === null ? "no price" : dollars(cost)}</b>
          </span>
          <span class="faint">
            {many(requests, "request")} · {many(used, "token")} ·{" "}
            {prices === null ? "give its price in the prices setting" : `from ${prices}`}
            {uncounted > 0 &&
              ` · the tokens of ${many(uncounted, "request")} are estimated, as the provider gave no count`}
          </span>
        </div>
      ))}
    </Section>
  );
}

function FindingItem({ finding }: { finding: Finding }) {
  const { run, to } = useRun();
  const place = run.placeOfFinding(finding);
  const { kind, rule, law, message, sequence } = finding;
  return (
    <Link class="item" to={to("timeline", place)}>
      <span class="item-head wraps">
        <span class="as-link">{place === 0 ? `Event ${sequence}` : run.nameOf(place)}</span>{" "}
        <span class={`tag truncate ${kind === "undetermined" ? "warning" : "bad"}`}>
          {law ?? kind.replace("_", " ")}
        </span>
      </span>
      <span>
        {message}
        {law === undefined && rule !== undefined && ` (the rule ${rule})`}
      </span>
    </Link>
  );
}

function Verdict({
  verdict: { tone, headline, detail, findings, laws, scope, head },
}: {
  verdict: ReportVerdict;
}) {
  const { run } = useRun();
  return (
    <Section name="verdict" title="Audit">
      <div class="item">
        <Notice tone={tone}>
          <b>{headline}.</b> {detail}
        </Notice>
      </div>
      <Some of={findings} atFirst={5} noun="findings">
        {(finding, index) => <FindingItem key={index} finding={finding} />}
      </Some>
      {laws.map(({ name, says, result }) => (
        <div key={name} class="item law-item">
          <span class="item-head">
            <code class="grow">{name}</code>
            <Badge tone={run.isPartial && result === "held" ? "warning" : LAW_TONES[result]}>
              {result}
              {run.isPartial && result === "held" && " up to the damage"}
            </Badge>
          </span>
          <span class="faint">{says}</span>
        </div>
      ))}
      <div class="item scope">
        {scope.map((line) => (
          <p key={line}>{line}</p>
        ))}
        {head !== null && (
          <p>
            Head: <code>{head}</code>
          </p>
        )}
      </div>
    </Section>
  );
}

export function Outcome() {
  const { verdict, turns } = useRun().run.data;
  useScrollToTarget();
  const audit = verdict && <Verdict verdict={verdict} />;
  const isAuditFirst = verdict !== null && verdict.findings.length > 0;
  return (
    <div class="outcome">
      <Tiles />
      <div class="outcome-split">
        <div class="stack">
          {isAuditFirst && audit}
          <Section name="turns" title={turns.length > 1 ? many(turns.length, "turn") : "Task and outcome"}>
            <Turns />
          </Section>
          {!isAuditFirst && audit}
        </div>
        <div class="stack">
          <Interventions />
          <ChangedFiles />
          <Spending />
          <Subagents />
        </div>
      </div>
    </div>
  );
}
