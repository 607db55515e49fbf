import { execFileSync } from "node:child_process";
import fs from "node:fs";
import type { RequestListener } from "node:http";
import path from "node:path";
import { brotliCompressSync, deflateSync, gzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { NetworkLayer } from "../../engine/settings/network.ts";
import { webFetch } from "../../engine/tools/web-fetch.ts";
import { gate } from "../support/library.ts";
import { project, scratchFolder, set, until } from "../support/project.ts";
import { call, say, together } from "../support/strict-provider.ts";
import { PUBLIC, web } from "../support/web.ts";

const SITE = "http://site.test";
const HTML = "text/html";

const page =
  (body: string | Buffer, type?: string, headers = {}, status = 200): RequestListener =>
  (_, response) =>
    response.writeHead(status, { ...(type && { "content-type": type }), ...headers }).end(body);
const redirect = (location: string) => page("", undefined, { location }, 302);
const endless =
  (chunk: Buffer, headers = {}, start = Buffer.alloc(0)): RequestListener =>
  (_, response) => {
    const more = () => response.write(chunk, (error) => error || setImmediate(more));
    response.writeHead(200, { "content-type": "text/plain", ...headers }).write(start);
    more();
  };

/** What the model reads of one body, after the line with the URL. */
async function reading(...answer: Parameters<typeof page>) {
  const { text } = await (await web({ "/": page(...answer) })).fetch(SITE);
  return text.replace(`[URL: ${SITE}/]\n`, "");
}

describe("the network setting", () => {
  async function expectOutcomes(network: object[], expected: Record<string, string[]>) {
    const it = await web();
    for (const [outcome, urls] of Object.entries(expected)) {
      for (const url of urls) expect((await it.fetch(url, { network })).outcome, url).toBe(outcome);
    }
    const allowed = expected.fetched?.length ?? 0;
    expect(it.dialed).toHaveLength(allowed);
    expect(it.resolved.length).toBeLessThanOrEqual(allowed);
  }

  test("hosts are canonical on both sides, and blocked wins", () =>
    expectOutcomes(
      [{ allowed: ["*"], blocked: ["Blocked.test", "dot.test.", "*.BÜCHER.test", "0x8.8.8.8"] }],
      {
        url_blocked: [
          ...[
            "http://blocked.test./",
            "https://BLOCKED.test:8443/",
            "http://%62locked。test",
            "http://dot.test",
          ],
          ...["http://xn--bcher-kva.test", "http://a.b.bücher.test", "http://134744072"],
        ],
        fetched: ["http://sub.blocked.test", "http://notblocked.test", "http://blocked.test.other.test"],
      },
    ));

  test("each layer only narrows", () =>
    expectOutcomes(
      [
        { allowed: ["*.a.test", "b.test"] },
        { allowed: ["*.api.a.test", "c.test"] },
        { blocked: ["x.api.a.test"] },
      ],
      {
        fetched: ["http://api.a.test", "http://v2.api.a.test"],
        url_not_allowed: ["http://a.test", "http://b.test", "http://c.test"],
        url_blocked: ["http://x.api.a.test"],
      },
    ));

  test("an allowed prefix cannot be left", () =>
    expectOutcomes([{ allowed: ["http://a.test", "HTTP://B.test:80/v1/"] }], {
      fetched: ["http://a.test/x", "http://b.test./v1/x?y", "http://b.test/%761/group%2Fname"],
      url_not_allowed: [
        ...["http://a.test.evil.test", "http://a.test:81", "https://a.test"],
        ...[
          "/v1",
          "/V1/",
          "/v1%2Fx",
          "/v1/../x",
          "/v1/%2e%2e/x",
          "/v1/..%2fx",
          "/v1/..;/x",
          "/v1/..%255cx",
        ].map((rest) => `http://b.test${rest}`),
      ],
    }));

  test("a blocked prefix cannot be spelt around", () =>
    expectOutcomes([{ blocked: ["https://a.test/admin/", "http://a.test/é?q=1"] }], {
      url_blocked: [
        "https://A.test.:443/admin/x",
        ...["/admin/", "/ADMIN/", "/%61dmin/", "//admin/", "/x/../admin/", "/x/..%2Fadmin/", "/admin%2f"]
          .concat("/%2561dmin/", "/admin;x/", "\\admin\\", "/admin/..%2fx", "/%c3%a9?q=%31")
          .map((rest) => `http://a.test${rest}`),
      ],
      fetched: ["http://a.test/administer", "http://a.test/x/admin/", "http://a.test/é?q=2"],
    }));

  test("a pattern that would not do what it seems to is an error", () => {
    const bad = [
      "",
      "a.test/x",
      "a.test:80",
      "a*.test",
      "*.*.test",
      ".a.test",
      "a b",
      "*.1.2.3.4",
      "10.0.0.0/8",
    ];
    const badPrefixes = ["ftp://a.test", "https://*.a.test", "https://a.test/*", "https://me@a.test"];
    const isTaken = (pattern: string) => NetworkLayer.safeParse({ blocked: [pattern] }).success;
    expect([...bad, ...badPrefixes, "[2606::1]"].filter(isTaken)).toEqual(["[2606::1]"]);
  });
});

describe("addresses", () => {
  const IPV4 =
    "127.0.0.1 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 169.254.169.254 100.100.100.200 192.0.0.192";
  const IPV6 =
    ":: ::1 ::ffff:10.0.0.1 ::10.0.0.1 64:ff9b::a9fe:a9fe 64:ff9b:1::1 2002:a00:1:: 2001::1 fe80::1";
  const RESERVED = `${IPV4} ${IPV6} 168.63.129.16 224.0.0.1 fd00:ec2::254 fec0::1 ff02::1`.split(" ");

  test("a reserved one is never dialed, however it is written, resolved or allowed", async () => {
    const it = await web();
    const literals = RESERVED.map((address) => (address.includes(":") ? `[${address}]` : address));
    for (const host of [...literals, "2130706433", "0x7f.1", "0177.0.0.1", "127.1.", "0", "①②⑦.0.0.1"]) {
      const { outcome } = await it.fetch(`http://${host}/`, { network: [{ allowed: [host] }] });
      expect(outcome, host).toBe("private_address");
    }
    for (const address of [...RESERVED, "fe80::1%eth0", "not an address"]) {
      const { outcome } = await it.fetch(SITE, { resolve: async () => [PUBLIC, address] });
      expect(outcome, address).toBe("private_address");
    }
    expect(it.dialed).toEqual([]);
  });

  test("the connection goes to a judged address, with no second lookup, and the next is tried", async () => {
    const it = await web();
    const answers = [["2606:4700::1", "64:ff9b::808:808", PUBLIC], ["10.0.0.1"]];
    const resolve = async () => answers.shift() ?? [];
    const { outcome } = await it.fetch(`${SITE}:81/`, { resolve, down: [PUBLIC] });
    expect([outcome, answers.length]).toEqual(["fetched", 1]);
    expect(it.dialed).toEqual([`${PUBLIC} 81`, "2606:4700::1 81"]);
    expect(it.requests[0]?.headers.host).toBe("site.test:81");
    expect((await it.fetch(SITE, { down: [PUBLIC] })).text).toContain("uses no proxy");
  });

  test("every hop is judged, and the last is named", async () => {
    const it = await web({
      "/moved": redirect("//other.test/new?x#y"),
      "/blocked": redirect("http://blocked.test./"),
      "/private": redirect("http://169.254.169.254/"),
      "/file": redirect("file:///nothing"),
      "/login": redirect("http://me:secret@site.test/"),
      "/loop": redirect("/loop"),
    });
    const at = (route: string) => it.fetch(SITE + route, { network: [{ blocked: ["Blocked.test"] }] });
    expect((await at("/loop")).text).toContain("after 10 redirects");
    expect(it.dialed.splice(0)).toHaveLength(11);
    expect((await at("/blocked")).outcome).toBe("url_blocked");
    expect((await at("/private")).outcome).toBe("private_address");
    expect((await at("/file")).text).toContain("redirects to a URL that is not a valid http");
    expect((await at("/login")).text).toContain("holds credentials");
    expect(it.dialed).toEqual(Array(4).fill(`${PUBLIC} 80`));
    expect((await at("/moved")).text).toBe("[URL: http://other.test/new?x]\nok");

    const answers = [[PUBLIC], ["10.0.0.1"]];
    const rebound = await it.fetch(`${SITE}/loop`, { resolve: async () => answers.shift() ?? [] });
    expect(rebound.outcome).toBe("private_address");
  });

  test("only http and https without credentials are fetched", async () => {
    const it = await web();
    const urls = ["site.test", "ftp://site.test", "data:,x", "http://a:b@site.test", "http://site.test../"];
    for (const url of [...urls, `${SITE}/${"x".repeat(9000)}`]) {
      expect((await it.fetch(url)).text).toMatch(/^Nothing was fetched/);
    }
    expect([...it.resolved, ...it.dialed]).toEqual([]);
  });

  test("a certificate must be trusted, and be for the URL's host", async () => {
    const file = path.join(scratchFolder(), "site.pem");
    const request =
      "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=x -addext subjectAltName=DNS:site.test";
    execFileSync("openssl", [...request.split(" "), "-keyout", file, "-out", file], { stdio: "ignore" });
    const authorities = fs.readFileSync(file);
    const it = await web({}, { key: authorities, cert: authorities });

    expect((await it.fetch("https://site.test")).text).toContain("self-signed");
    for (const host of ["other.test", PUBLIC]) {
      expect((await it.fetch(`https://${host}`, { authorities })).text).toContain("does not match");
    }
    expect(it.requests).toEqual([]);
    expect((await it.fetch("https://site.test.", { authorities })).outcome).toBe("fetched");
    expect(it.requests[0]?.socket).toMatchObject({ servername: "site.test" });
    expect(it.dialed.at(-1)).toBe(`${PUBLIC} 443`);
  });
});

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
    const [asked, stop] = [gate(), new AbortController()];
    const it = await web({ "/": () => asked.open() });
    const result = it.fetch(SITE, { signal: stop.signal });
    await asked.opened;
    stop.abort();
    expect((await result).text).toContain("cancelled");
    await until("the connection is closed", it.isIdle);
  });

  test("HTML that is too deep or too slow to parse comes as bare text, and harms no later page", async () => {
    const it = await web({
      "/deep": page(`${"<div>".repeat(20_000)}kept<script>no</script>${"</div>".repeat(20_000)}`, HTML),
      "/slow": page(`kept${"<br>\n".repeat(200_000)}`, HTML),
      "/next": page("<h1>Whole</h1>", HTML),
    });
    for (const url of [`${SITE}/deep`, `${SITE}/slow`]) {
      expect(await it.fetch(url, { convertMs: 200 })).toMatchObject({
        text: `[URL: ${url}]\nkept`,
        warnings: [expect.stringContaining("bare text")],
      });
    }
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
    expect((await reading(html, HTML)).split("\n\n")).toEqual([
      "Title: İ & B",
      "## Use",
      `**Call** \`a_b\`, [see](${SITE}/docs/x_%28y%29) or ![a map](${SITE}/m.png)`,
      "3. one\n   - inner\n4. two\n   lines",
      "```js\nif (a < b)\n  go()\n```",
      "| k | v |\n|---|---|\n| a\\|b | _c_ |",
      "> said",
      "left",
      "open",
    ]);
  });

  test("the charset comes from the byte order mark, the header or the page, in that order", async () => {
    const quoted = (start: string) => Buffer.from(`${start}\x93\xe9\x94`, "latin1");
    expect([
      await reading(Buffer.from("\uFEFF“é”", "utf16le"), "text/plain; charset=koi8-r"),
      await reading(quoted('<meta charset="koi8-r">'), 'text/html; charset="ISO-8859-1"'),
      await reading(quoted('<meta http-equiv=content-type content="text/html; charset=windows-1252">'), HTML),
      await reading("“é”", "text/html; charset=nonsense"),
    ]).toEqual(Array(4).fill("“é”"));
  });

  test("text passes through, however it was compressed, and binary is described", async () => {
    const json = '{"a":  "<b>é</b>"}\n';
    const packers = { gzip: gzipSync, br: brotliCompressSync, deflate: deflateSync };
    for (const [name, pack] of Object.entries(packers)) {
      expect(await reading(pack(json), "application/ld+json", { "content-encoding": name })).toBe(json);
    }
    expect(await reading(json, "application/octet-stream")).toBe(json);
    expect(await reading("<html><h1>Untyped</h1>")).toBe("# Untyped");
    expect(await reading("x", HTML, { "content-encoding": "zstd" })).toContain('"zstd", is not supported');
    expect(await reading("", HTML, { "content-encoding": "gzip" }, 204)).toBe("[The body is empty.]");
    expect(await reading("%PDF", "application/pdf")).toContain("of type application/pdf, 4 bytes");
  });

  test("an image is shown as the type that it really is", async () => {
    const gif = (size: string) => page(Buffer.from(`474946383961${size}000000`, "hex"), "image/png");
    const it = await web({ "/small": gif("02000300"), "/wide": gif("ffff0300") });
    expect((await it.fetch(`${SITE}/small`)).images).toMatchObject([
      { media_type: "image/gif", width: 2, height: 3, bytes: 13 },
    ]);
    expect((await it.fetch(`${SITE}/wide`)).text).toContain("too large to show");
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
    expect(await it.fetch(`${SITE}/cut`)).toMatchObject(failure(/so far.*broke off/));
    expect(await it.fetch(`${SITE}/upgrade`)).toMatchObject(failure(/without an answer/));
  });
});

test("the command refuses a server on loopback under every layer, and the refusals replay", async () => {
  const { origin, requests } = await web();
  const calls = ["/open/a", "/open/secret", "/other"].map((rest) =>
    call("web_fetch", { url: origin + rest }),
  );
  const it = await project([together(...calls), say("Done.")]);
  const mistaken = (await it.run(...set({ "network.blocked": ["127.0.0.1/x"] }))).exits(2);
  expect(mistaken.stdout + mistaken.stderr).toMatch(
    /network\.blocked must be a list of hosts.*127\.0\.0\.1\/x/,
  );

  it.write(".lawful/settings.json", JSON.stringify({ network: { allowed: [`${origin}/open/`] } }));
  const run = (
    await it.run(...set({ network: { allowed: ["*"], blocked: [`${origin}/open/secret`] } }))
  ).exits(0);
  const settled = run.data("tool.completed").map(({ status, cause }) => `${status} ${cause}`);
  expect(settled.sort()).toEqual([
    "refused private_address",
    "refused url_blocked",
    "refused url_not_allowed",
  ]);
  expect(it.results()[1]).toContain(`${origin}/open/secret was not fetched: the network policy blocks it`);
  expect(requests).toEqual([]);
  expect(JSON.stringify(webFetch.spec).length).toBeLessThan(450);
  await it.replaysClean();
});
