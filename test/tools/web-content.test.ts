import type { RequestListener } from "node:http";
import { brotliCompressSync, deflateSync, gzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { until } from "../support/project.ts";
import { page, SITE, web } from "../support/web.ts";

const HTML = "text/html";

const endless =
  (chunk: Buffer, headers = {}, start = Buffer.alloc(0)): RequestListener =>
  (_, response) => {
    const more = () => response.write(chunk, (error) => error || setImmediate(more));
    response.writeHead(200, { "content-type": "text/plain", ...headers }).write(start);
    more();
  };

/** What the model reads of one body, after the line with the URL. */
async function textOf(...answer: Parameters<typeof page>) {
  const { text } = await (await web({ "/": page(...answer) })).fetch(SITE);
  return text.replace(`[URL: ${SITE}/]\n`, "");
}

describe("bounds", () => {
  test("an endless body and a compressed one stop at the cap", async () => {
    const gzip = { "content-encoding": "gzip" };
    const emptyBlocks = Buffer.from("000000ffff".repeat(20_000), "hex");
    const it = await web({
      "/endless": endless(Buffer.from("€".repeat(9999))),
      "/bomb": page(gzipSync("€".repeat(1_000_000)), "text/plain", gzip),
      "/padding": endless(emptyBlocks, gzip, gzipSync("").subarray(0, 10)),
    });
    for (const url of [`${SITE}/endless`, `${SITE}/bomb`]) {
      expect(await it.fetch(url, { maxBytes: 1000 })).toMatchObject({
        text: `[URL: ${url}]\n${"€".repeat(333)}`,
        warnings: ["Only the first 1000 bytes of the body were read."],
      });
    }
    expect((await it.fetch(`${SITE}/padding`, { maxBytes: 1000 })).text).toContain("mostly padding");
    await until("every connection is closed", it.isIdle);
  });

  test("a lookup, an answer or a body that never ends meets the deadline", async () => {
    const it = await web({ "/mute": () => {}, "/slow": (_, response) => response.write("so far") });
    const results = await Promise.all([
      it.fetch(SITE, { fetchMs: 200, resolve: () => new Promise(() => {}) }),
      it.fetch(`${SITE}/mute`, { fetchMs: 200 }),
      it.fetch(`${SITE}/slow`, { fetchMs: 200 }),
    ]);
    const late = { outcome: "failed", text: expect.stringContaining("took more than 0.2 s") };
    expect(results).toMatchObject([late, late, late]);
    await until("every connection is closed", it.isIdle);
  });

  test("a cancelled call closes its connection", async () => {
    const stop = new AbortController();
    const it = await web({ "/": () => {} });
    const result = it.fetch(SITE, { signal: stop.signal });
    await until("the request has come", () => it.requests.length === 1);
    stop.abort();
    expect((await result).text).toContain("cancelled");
    await until("the connection is closed", it.isIdle);
  });

  test("HTML that is too deep, slow or long comes as bare text, and harms no later page", async () => {
    const it = await web({
      "/deep": page(`${"<div>".repeat(20_000)}kept<script>no</script>${"</div>".repeat(20_000)}`, HTML),
      "/slow": page(`kept${"<br>\n".repeat(200_000)}`, HTML),
      "/long": page(`<base href="/${"x".repeat(1900)}/">${"<img src=a>".repeat(6000)}`, HTML),
      "/next": page("<h1>Whole</h1>", HTML),
    });
    for (const url of [`${SITE}/deep`, `${SITE}/slow`]) {
      expect(await it.fetch(url, { convertMs: 200 })).toMatchObject({
        text: `[URL: ${url}]\nkept`,
        warnings: [expect.stringContaining("bare text")],
      });
    }
    expect((await it.fetch(`${SITE}/long`)).warnings).toEqual([expect.stringContaining("bare text")]);
    expect((await it.fetch(`${SITE}/next`)).text).toContain("# Whole");
  });
});

describe("content", () => {
  test("HTML is Markdown, with absolute links and without scripts or styles", async () => {
    const html = `<!DOCTYPE html><html><head><title>İ &amp; B</title><base href="/docs/"><style>p {}</style></head>
      <h2>Use</h2><SCRIPT>no("<p>")</script ><!-- no --><p title="<script>"><b>Call </b>
      <code>a_b</code>, <a href="x_(y)">see</a> <a href="javascript:no()">or</a>
      <img alt="a map" src="../m.png"><img src="data:,no"><svg><text>no</text></svg></p>
      <ol start="3"><li>one<ul><li>inner</li></ul></li><li>two<br>lines</li></ol>
      <pre><code class="language-js"><div>if (a &lt; b)</div><div>  <b>go</b>()</div></code></pre>
      <table><tr><th>k</th><th>v</th></tr><tr><td>a|b</td><td><i>c</i></td></tr></table>
      <blockquote><p>said</p></blockquote><table><tr><td>left<td>open</table></html>`;
    expect((await textOf(html, HTML)).split("\n\n")).toEqual([
      "Title: İ & B",
      "## Use",
      `**Call** \`a_b\`, [see](${SITE}/docs/x_%28y%29) or ![a map](${SITE}/m.png)`,
      "3. one\n   - inner\n4. two\n   lines",
      "```js\nif (a < b)\n  go()\n```",
      "| k | v |\n|---|---|\n| a\\|b | _c_ |",
      "> said",
      "| left | open |\n|---|---|",
    ]);
  });

  test("odd markup is converted without raw HTML", async () => {
    const pages = {
      "<table></table>after": "after",
      "<table><tr><td>menu<td><table><tr><td>page</table></table>": "menu\n\npage",
      "<table><caption>Sizes</caption><tr><td>a<td>b<tr><td>c</table>":
        "Sizes\n\n| a | b |\n|---|---|\n| c |",
      "<title>Frames</title><frameset><frame src=a></frameset>": "Title: Frames",
      "<noscript><p>Needs <del>no</del> scripts</p></noscript>": "Needs ~~no~~ scripts",
      "<h1><div>Two</div> parts</h1><svg><title>icon</title></svg>": "# Two parts",
      "<pre>```\n1_000 * [x]</pre>": "````\n```\n1_000 * [x]\n````",
    };
    for (const [html, markdown] of Object.entries(pages)) expect(await textOf(html, HTML)).toBe(markdown);
  });

  test("the charset comes from the byte order mark, the header or the page, in that order", async () => {
    const quoted = (start: string) => Buffer.from(`${start}\x93\xe9\x94`, "latin1");
    expect([
      await textOf(Buffer.from("\uFEFF“é”", "utf16le"), "text/plain; charset=koi8-r"),
      await textOf(quoted('<meta charset="koi8-r">'), 'text/html; charset="ISO-8859-1"'),
      await textOf(quoted('<meta http-equiv=content-type content="text/html; charset=windows-1252">'), HTML),
      await textOf("“é”", "text/html; charset=nonsense"),
    ]).toEqual(Array(4).fill("“é”"));
  });

  test("text passes through, however it was compressed, and binary is described", async () => {
    const json = '{"a":  "<b>é</b>"}\n';
    const packers = { gzip: gzipSync, br: brotliCompressSync, deflate: deflateSync };
    for (const [name, pack] of Object.entries(packers)) {
      expect(await textOf(pack(json), "application/ld+json", { "content-encoding": name })).toBe(json);
    }
    expect(await textOf(json, "application/octet-stream")).toBe(json);
    expect(await textOf("<html><h1>Untyped</h1>")).toBe("# Untyped");
    expect(await textOf("x", HTML, { "content-encoding": "zstd" })).toContain('"zstd", is not supported');
    expect(await textOf("", HTML, { "content-encoding": "gzip" }, 204)).toBe("[The body is empty.]");
    expect(await textOf("%PDF", "application/pdf")).toContain("of type application/pdf, 4 bytes");
  });

  test("an image is shown as the type that it really is, unless a provider might refuse it", async () => {
    const whole = Buffer.from("R0lGODdhAwACAIEAAP8AAAAAAAAAAAAAACwAAAAAAwACAAAIBgABCBwYEAA7", "base64");
    const it = await web({
      "/small": page(whole, "image/png"),
      "/wide": page(Buffer.from(whole).fill(0xff, 6, 8), "image/gif"),
      "/cut": page(whole.subarray(0, 13), "image/gif"),
    });
    expect((await it.fetch(`${SITE}/small`)).images).toMatchObject([
      { media_type: "image/gif", width: 3, height: 2, bytes: whole.length },
    ]);
    const notShown = (cause: string) => ({ images: [], text: expect.stringContaining(cause) });
    expect(await it.fetch(`${SITE}/wide`)).toMatchObject(notShown("shown scaled down"));
    expect(await it.fetch(`${SITE}/cut`)).toMatchObject(notShown("damaged"));
  });

  test("an HTTP error or a broken body fails the call, and shows what came", async () => {
    const it = await web({
      "/gone": page(`<h1>No such page</h1>${"x".repeat(9000)}`, HTML, {}, 404),
      "/cut": (_, response) => response.write("so far", () => response.socket?.end()),
      "/upgrade": page("", undefined, { connection: "upgrade", upgrade: "other" }, 101),
    });
    const failure = (words: RegExp) => ({ outcome: "failed", text: expect.stringMatching(words) });
    expect(await it.fetch(`${SITE}/gone`)).toMatchObject(
      failure(/404 Not Found:\n# No such page\s+x{1,2000}…$/),
    );
    expect(await it.fetch(`${SITE}/cut`)).toMatchObject(failure(/so far.*cut short/));
    expect(await it.fetch(`${SITE}/upgrade`)).toMatchObject(failure(/without an answer/));
  });
});
