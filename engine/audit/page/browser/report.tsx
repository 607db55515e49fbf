// The report's script: one run, from the data in the file.
import { render } from "preact";
import type { ReportData } from "../data.ts";
import { Shell } from "./kit/shell.tsx";
import { RunView } from "./run/run-view.tsx";

const data: ReportData = JSON.parse(document.getElementById("report")?.textContent ?? "");
const name = data.session.name ?? data.session.id;

document.title = `${name}: lawful report`;
render(
  <Shell bar={<span class="crumb truncate">Report of {name}</span>}>
    <RunView data={data} />
  </Shell>,
  document.getElementById("page") ?? document.body,
);
