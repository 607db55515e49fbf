// Writes docs/reference/laws.md from what `lawful laws --json` printed, and from the turn chart.
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { type DirectedGraphNode, toDirectedGraph } from "xstate/graph";
import { turnChart } from "../model/turn/turn.ts";

export interface LawLine {
  name: string;
  says: string;
  verdict: string;
  bound?: string;
  file: string;
}

function tableOf(file: string, laws: LawLine[]): string {
  const rows = laws.map(
    ({ name, says, verdict, bound }) => `| \`${name}\` | ${says} | ${verdict}${bound ? `: ${bound}` : ""} |`,
  );
  return [`## ${file}`, "", "| Law | Says | Verdict |", "|---|---|---|", ...rows].join("\n");
}

function arrowsOf({ stateNode, edges }: DirectedGraphNode): string[] {
  const targets = [...new Set(edges.map(({ target }) => target.key))];
  const eventsTo = (key: string): string[] =>
    edges.filter(({ target }) => target.key === key).map(({ label }) => label.text);
  return targets.map((key) => `  ${stateNode.key} --> ${key}: ${eventsTo(key).join(", ")}`);
}

export function lawDocs(laws: LawLine[]): string {
  const fileOf = (law: LawLine): string => law.file.slice(law.file.lastIndexOf("laws/"));
  const tables = [...new Set(laws.map(fileOf))].map((file) =>
    tableOf(
      file,
      laws.filter((law) => fileOf(law) === file),
    ),
  );
  const verdicts = [...new Set(laws.map(({ verdict }) => verdict))].sort().reverse();
  const tally = verdicts
    .map((each) => `${laws.filter(({ verdict }) => verdict === each).length} ${each}`)
    .join(", ");
  const chart = [
    "```mermaid",
    "stateDiagram-v2",
    "  [*] --> idle",
    ...toDirectedGraph(turnChart).children.flatMap(arrowsOf),
    "```",
  ];
  const introduction =
    `${laws.length} laws: ${tally}. [Proofs](../internals/proofs.md) says what each verdict means and what is trusted.\n` +
    "`npm run laws:docs` writes this page, and a test fails when it is out of date.";
  return `${["# The laws", introduction, ...tables, "## The turn chart", chart.join("\n")].join("\n\n")}\n`;
}

if (process.argv[1] === import.meta.filename) {
  const lines = execFileSync(process.execPath, ["dist/cli.js", "laws", "--json"], { encoding: "utf8" });
  writeFileSync(
    "docs/reference/laws.md",
    lawDocs(
      lines
        .trim()
        .split("\n")
        .map((line) => JSON.parse(line)),
    ),
  );
}
