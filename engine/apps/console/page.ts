// The console's page, script and style. They hold no data, so they need no key.
import { readFile } from "node:fs/promises";
import { packageUrl } from "../../base/package.ts";
import type { Api } from "../server/api.ts";

/** Only the console's own files load, it talks only to its own server, and no string can be made into markup. */
const POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "img-src 'self' data:",
  "connect-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  "require-trusted-types-for 'script'",
].join("; ");

export const GUARD_HEADERS = {
  "content-security-policy": POLICY,
  "cross-origin-opener-policy": "same-origin",
  "cross-origin-resource-policy": "same-origin",
  "referrer-policy": "no-referrer",
  "x-content-type-options": "nosniff",
  "cache-control": "no-store",
};

const PAGE = `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>lawful</title>
<link rel="icon" href="console.svg">
<link rel="stylesheet" href="console.css">
</head>
<body>
<noscript>The console needs JavaScript. In a terminal, use lawful sessions and lawful approvals.</noscript>
<div id="page"></div>
<script src="console.js"></script>
</body>
</html>
`;

const ICON = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 16 16"><rect width="16" height="16" rx="4" fill="#4650d8"/><path d="M4.5 8.25l2.4 2.4l4.6-5" fill="none" stroke="#fff" stroke-width="1.8"/></svg>`;

export function addPage(app: Api): void {
  const built = (name: string) => () => readFile(packageUrl(`dist/page/${name}`), "utf8");
  const files: [route: string, type: string, read: () => string | Promise<string>][] = [
    ["/", "text/html", () => PAGE],
    ["/console.svg", "image/svg+xml", () => ICON],
    ["/console.js", "text/javascript", built("console.js")],
    ["/console.css", "text/css", built("console.css")],
  ];
  for (const [route, type, read] of files)
    app.get(route, async (context) =>
      context.body(await read(), 200, { ...GUARD_HEADERS, "content-type": `${type}; charset=utf-8` }),
    );
}
