// The outcome at a glance: one tile for each question that a reviewer has.
import type { ComponentChildren } from "preact";
import { grouped, many } from "../../../explain/amounts.ts";
import type { Tone } from "../../data.ts";
import { Link } from "../kit/address.tsx";
import { dollars } from "../kit/format.ts";
import { Icon, type IconName } from "../kit/icon.tsx";
import { useRun } from "./context.ts";
import { LineCounts } from "./diff.tsx";
import { sumOf } from "./run.ts";

interface TileProps {
  name: string;
  icon: IconName;
  tone?: Tone;
  value: string;
  to: string;
  children: ComponentChildren;
}

function Tile({ name, icon, tone, value, to, children }: TileProps) {
  const { run } = useRun();
  return (
    <Link class={`card tile ${tone ?? "neutral"}`} to={to}>
      <span class="label">
        <Icon name={icon} />
        {name}
        {run.isPartial && name !== "Audit" && <span class="tag bad">partial</span>}
      </span>
      <b>{value}</b>
      <span class="caption">{children}</span>
    </Link>
  );
}

function TestsTile() {
  const { run, to } = useRun();
  const standing = run.data.turns.filter(({ cutOff }) => !cutOff);
  const turn = standing.findLast(({ tests }) => tests !== null);
  if (!turn?.tests)
    return (
      <Tile name="Tests" icon="tests" value="Not checked" to={to("outcome", "turns")}>
        Run with --verify to have them checked
      </Tile>
    );
  const { tests } = turn;
  // A later turn may have changed the files without running them.
  const isLatest = turn === standing.at(-1);
  const counts = tests.groups.map(({ count, text }) => `${grouped(count)} ${text}`).join("; ");
  return (
    <Tile
      name="Tests"
      icon="tests"
      tone={isLatest || tests.tone !== "good" ? run.trusted(tests.tone) : undefined}
      value={tests.verdict}
      to={to("timeline", tests.place)}
    >
      {!isLatest && `In turn ${run.data.turns.indexOf(turn) + 1}, and not run since: `}
      {counts || tests.exit}
    </Tile>
  );
}

function InterventionsTile() {
  const { run, to } = useRun();
  const counts = new Map<string, number>();
  for (const { text } of run.data.interventions) counts.set(text, (counts.get(text) ?? 0) + 1);
  const [first = "None", ...others] = [...counts].map(
    ([text, count]) => `${grouped(count)} ${text.toLowerCase()}`,
  );
  const tone = run.data.interventions.some((each) => each.tone !== "good") ? "warning" : undefined;
  return (
    <Tile
      name="Refusals and approvals"
      icon="block"
      tone={tone}
      value={first}
      to={to("outcome", "interventions")}
    >
      {[...others, `among ${many(run.data.calls.length, "call")}`].join(", ")}
    </Tile>
  );
}

function CostTile() {
  const { run, to } = useRun();
  const { spenders } = run.data;
  const unpriced = spenders.filter(({ prices }) => prices === null).map(({ name }) => name);
  const sources = [...new Set(spenders.flatMap(({ prices }) => prices ?? []))];
  const amount = dollars(sumOf(spenders, ({ cost }) => cost));
  const lower = run.isPartial || unpriced.length > 0;
  const captions = [
    sources.length > 0 && `estimated from ${sources.join(" and ")}`,
    unpriced.length > 0 && `no price is known for ${unpriced.join(", ")}`,
    spenders.length === 0 && "no tokens were reported",
  ];
  return (
    <Tile
      name="Cost"
      icon="cost"
      value={sources.length === 0 ? "Unknown" : lower ? `At least ${amount}` : amount}
      to={to("outcome", "spending")}
    >
      {captions.filter(Boolean).join("; ")}
    </Tile>
  );
}

function AuditTile() {
  const { run, to } = useRun();
  const { verdict } = run.data;
  const findings = verdict?.findings.length ?? 0;
  const laws = verdict?.laws.length ?? 0;
  const checked =
    laws > 0 ? `the journal, and ${many(laws, "law")} of yours` : "of the journal, not of the work";
  return (
    <Tile
      name="Audit"
      icon="shield"
      tone={verdict?.tone}
      value={verdict?.word ?? "Not audited"}
      to={to("outcome", "verdict")}
    >
      {verdict === null
        ? "Run lawful replay to audit it"
        : findings > 0
          ? many(findings, "finding")
          : verdict.tone === "good"
            ? checked
            : "some checks could not be made"}
    </Tile>
  );
}

function ChangesTile() {
  const { run, to } = useRun();
  const files = run.files.filter(({ own }) => own.length > 0);
  const changes = files.flatMap(({ own }) => own);
  const isWhole = run.data.changesNotes.length === 0;
  const steps = new Set(changes.map(({ place }) => place)).size;
  const none = isWhole ? "None" : "Unknown";
  return (
    <Tile
      name="Changes"
      icon="diff"
      value={files.length > 0 ? many(files.length, "file") : none}
      to={to("changes")}
    >
      <LineCounts changes={changes} /> {!isWhole && "not all can be shown"}
      {isWhole && (steps > 0 ? `in ${many(steps, "step")}` : "no change is recorded")}
    </Tile>
  );
}

export function Tiles() {
  return (
    <div class="tiles">
      <TestsTile />
      <ChangesTile />
      <InterventionsTile />
      <CostTile />
      <AuditTile />
    </div>
  );
}
