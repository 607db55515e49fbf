import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { describe, expect, test } from "vitest";
import { NetworkLayer } from "../../engine/base/settings/network.ts";
import { webFetch } from "../../engine/features/web/web-fetch.ts";
import { project, scratchFolder, set } from "../support/project.ts";
import { call, say, together } from "../support/strict-provider.ts";
import { PUBLIC, page, SITE, web } from "../support/web.ts";

const redirect = (location: string) => page("", undefined, { location }, 302);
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
    expect((await it.fetch(SITE, { down: [PUBLIC] })).text).toContain("no proxy was used");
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
    const caCertificates = fs.readFileSync(file);
    const it = await web({}, { key: caCertificates, cert: caCertificates });

    expect((await it.fetch("https://site.test")).text).toContain("self-signed");
    for (const host of ["other.test", PUBLIC]) {
      expect((await it.fetch(`https://${host}`, { caCertificates })).text).toContain("does not match");
    }
    expect(it.requests).toEqual([]);
    expect((await it.fetch("https://site.test.", { caCertificates })).outcome).toBe("fetched");
    expect(it.requests[0]?.socket).toMatchObject({ servername: "site.test" });
    expect(it.dialed.at(-1)).toBe(`${PUBLIC} 443`);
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
