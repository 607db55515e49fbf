// The report as one file. The journal's content is in it only as JSON, which the script shows as text.
import { hash } from "node:crypto";
import { readFile } from "node:fs/promises";
import { packageUrl } from "../../base/package.ts";
import type { JournalSource } from "../../core/source.ts";
import type { Audit } from "../findings.ts";
import { buildReport, type ReportOptions } from "./build-report.ts";

/** With no "<" in it, the data can neither close its element nor open a comment. */
function embedded(value: unknown): string {
  return JSON.stringify(value).replaceAll("<", "\\u003c");
}

/** Only this script and this style apply, nothing can be fetched, and no string can be made into markup. */
function policyFor(script: string, style: string): string {
  const only = (source: string): string => `'sha256-${hash("sha256", source, "base64")}'`;
  return [
    "default-src 'none'",
    `script-src ${only(script)}`,
    `style-src ${only(style)}`,
    "img-src data:",
    "base-uri 'none'",
    "form-action 'none'",
    "require-trusted-types-for 'script'",
  ].join("; ");
}

export async function renderPage(
  source: JournalSource,
  audit: Audit,
  options: Omit<ReportOptions, "audit"> = {},
): Promise<string> {
  const script = await readFile(packageUrl("dist/page/report.js"), "utf8");
  const style = await readFile(packageUrl("dist/page/report.css"), "utf8");
  const report = await buildReport(source, { ...options, audit });
  return `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policyFor(script, style)}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>lawful report</title>
<style>${style}</style>
</head>
<body>
<noscript>This report is drawn by a script inside the file. It needs JavaScript, but no network.</noscript>
<div id="page"></div>
<script type="application/json" id="report">${embedded(report)}</script>
<script>${script}</script>
</body>
</html>
`;
}
