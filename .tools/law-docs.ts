// Checks the shipped laws, and writes the lock file and the manual's page of them.
import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import { type AnyStateMachine, StateMachine } from "xstate";
import { type DirectedGraphNode, toDirectedGraph } from "xstate/graph";
import { sourceFilesIn } from "../proofs/prover/index.ts";
import { LOCK_FILE, type LockedLaw, lockOf, lockText, parseLines } from "./law-lock.ts";

export const LAWS_PAGE = "docs/reference/laws.md";

/** The page opens with these. */
const MAIN_PROMISES: Record<string, string[]> = {
  "It keeps to your limits": [
    "overshoot_is_at_most_in_flight",
    "run_overspends_by_less_than_one_request",
    "retry_has_one_deadline",
    "circle_warns_before_it_stops",
    "compacted_context_fits",
  ],
  "It does only what you allow": [
    "policy_layers_only_narrow",
    "no_unsafe_call_starts_twice",
    "writes_stay_inside",
    "working_above_a_credential_store_opens_none",
    "sandbox_agrees_with_file_tools",
    "private_address_is_never_reached",
    "spending_limit_survives_every_source",
    "isolated_child_keeps_no_way_back",
  ],
  "It keeps to your policies": [
    "no_call_starts_against_a_policy",
    "nothing_widens_what_is_allowed",
    "caps_count_calls_in_flight",
    "approval_starts_only_the_call_shown",
    "every_question_ends",
    "no_program_starts_against_a_policy",
    "no_write_stays_against_a_policy",
  ],
  "Undo loses nothing": [
    "undo_touches_only_changed_paths",
    "undo_loses_nothing",
    "undo_writes_through_no_link",
    "undo_conflict_changes_nothing",
    "undo_can_be_undone",
  ],
  "It loses no work": [
    "job_no_silent_loss",
    "stream_settles_once",
    "cow_child_never_lost",
    "cow_parent_never_lost",
    "takeover_fences_earlier_owners",
    "mail_is_never_lost",
  ],
  "It does not hang": [
    "every_turn_ends",
    "every_call_ends",
    "call_blocks_at_most_budget",
    "job_killed_within_grace",
    "pings_cannot_hold_a_stream_open",
  ],
  "It claims no false success": ["answer_needs_passing_tests", "audit_is_ok_only_without_doubt"],
};

/** The folders of laws/, in the page's order. Any other comes last, under its own name. */
const TOPICS: Record<string, string> = {
  session: "Whole sessions",
  policies: "Policies and approvals",
  permissions: "Permissions and the sandbox",
  limits: "Budgets and context",
  calls: "Tool calls and jobs",
  turn: "Turns and requests",
  subagents: "Subagents",
  workspace: "Edits, checkpoints, undo and tests",
  output: "Tool output",
  python: "Python",
  hosting: "Servers",
  audit: "Audits",
  common: "Counts and tokens",
};

function topicOf({ file }: LockedLaw): string {
  return path.basename(file.split("/")[1] ?? "", ".ts");
}

function cell(text: string): string {
  return text.replaceAll("|", "\\|");
}

/** Laws that share a bound give it once, under their table. */
function tableOf(laws: LockedLaw[]): string {
  const bounds = [...new Set(laws.flatMap(({ bound }) => bound ?? []))];
  const rows = laws.map(({ name, says, verdict, bound, file }) => {
    const note = bound === undefined ? "" : ` (${bounds.indexOf(bound) + 1})`;
    return `| [\`${name}\`](../../${file}) | ${cell(says)} | ${verdict}${note} |`;
  });
  const notes = bounds.map((bound, index) => `\n(${index + 1}) Covers ${bound}.`);
  return ["| Law | Says | Verdict |", "|---|---|---|", ...rows, ...notes].join("\n");
}

function byTopic(laws: LockedLaw[], suffix: string): string[] {
  return [...new Set([...Object.keys(TOPICS), ...laws.map(topicOf)])].flatMap((topic) => {
    const ofTopic = laws.filter((law) => topicOf(law) === topic);
    return ofTopic.length === 0 ? [] : [`### ${TOPICS[topic] ?? topic}${suffix}`, tableOf(ofTopic)];
  });
}

function mainPromises(promises: LockedLaw[]): string[] {
  const lineOf = (name: string): string => {
    const law = promises.find((each) => each.name === name);
    if (law === undefined)
      throw new Error(`no promise is named ${name}; update MAIN_PROMISES in .tools/law-docs.ts`);
    return `- ${law.says.charAt(0).toUpperCase()}${law.says.slice(1)}. (\`${name}\`, ${law.verdict})`;
  };
  return Object.entries(MAIN_PROMISES).flatMap(([title, names]) => [
    `**${title}.**`,
    names.map(lineOf).join("\n"),
  ]);
}

/** A state's name in a diagram: its path from the chart. */
function stateName({ path: keys }: DirectedGraphNode["stateNode"]): string {
  return keys.join("_");
}

function diagramOf({ stateNode, children }: DirectedGraphNode): string[] {
  const starts = stateNode.initial.target.map((first) => `[*] --> ${stateName(first)}`);
  const nested = children
    .filter((child) => child.children.length > 0)
    .flatMap((child) => [`state ${stateName(child.stateNode)} {`, ...diagramOf(child), "}"]);
  // A transition of the whole chart is drawn from each state that has none of its own for that event.
  const inherited = stateNode.parent === undefined ? toDirectedGraph(stateNode).edges : [];
  const arrows = children.flatMap(({ stateNode: source, edges: own }) => {
    const edges = [
      ...own,
      ...inherited.filter(({ label }) => !own.some((edge) => edge.label.text === label.text)),
    ];
    const targetOf = ({ target }: (typeof edges)[number]): string =>
      stateName(target === stateNode ? source : target);
    return [...new Set(edges.map(targetOf))].map((target) => {
      const events = edges
        .filter((edge) => targetOf(edge) === target)
        .map(({ label }) => label.text || "always");
      return `${stateName(source)} --> ${target}: ${[...new Set(events)].join(", ")}`;
    });
  });
  return [...starts, ...nested, ...arrows].map((line) => `  ${line}`);
}

export function chartDiagram(chart: AnyStateMachine): string {
  return ["```mermaid", "stateDiagram-v2", ...diagramOf(toDirectedGraph(chart)), "```"].join("\n");
}

/** Every xstate chart that a file of model/ exports. */
async function charts(root: string): Promise<string[]> {
  const sections: string[] = [];
  for (const name of sourceFilesIn(path.join(root, "model"))) {
    const file = path.join(root, "model", name);
    if (!readFileSync(file, "utf8").includes('from "xstate"')) continue;
    for (const chart of Object.values(await import(file)))
      if (chart instanceof StateMachine)
        sections.push(
          `### The ${chart.id} chart`,
          `From [\`model/${name}\`](../../model/${name}).`,
          chartDiagram(chart),
        );
  }
  return sections;
}

export async function lawDocs(root: string, laws: LockedLaw[]): Promise<string> {
  const promises = laws.filter(({ restates }) => !restates);
  const restatements = laws.filter(({ restates }) => restates);
  const tally = [...new Set(laws.map(({ verdict }) => verdict))]
    .sort()
    .reverse()
    .map((each) => `${laws.filter(({ verdict }) => verdict === each).length} ${each}`);
  const sections = [
    "# The laws",
    `${laws.length} laws: ${tally.join(", ")}. ${promises.length} are [promises](#all-promises), and ${restatements.length} only [restate their rule](#restatements).\n` +
      "[Proofs](../internals/proofs.md) says what each verdict means and what is trusted.\n" +
      "`npm run laws:docs` writes this page, and a test fails when it is out of date.",
    "## The main promises",
    ...mainPromises(promises),
    "## All promises",
    "A promise is about several steps or rules together, or forbids one outcome however the rule is written.",
    ...byTopic(promises, ""),
    "## Restatements",
    "Each of these spells out a rule's conditions or arithmetic again. It catches an accidental change to the rule,\n" +
      "but it is no evidence that the rule is right.",
    ...byTopic(restatements, ", restated"),
    "## Charts",
    ...(await charts(root)),
  ];
  return `${sections.join("\n\n")}\n`;
}

if (process.argv[1] === import.meta.filename) {
  const root = path.resolve(import.meta.dirname, "..");
  // This throws if a law fails, so a failure is never locked.
  const printed = execFileSync(process.execPath, ["dist/cli.js", "laws", "--json"], {
    cwd: root,
    encoding: "utf8",
  });
  const laws = await lockOf(root, parseLines(printed));
  writeFileSync(path.join(root, LOCK_FILE), lockText(laws));
  writeFileSync(path.join(root, LAWS_PAGE), await lawDocs(root, laws));
}
