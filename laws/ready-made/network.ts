// Which hosts may be reached, and when nothing may leave at all.
import { command, tool } from "../../model/policies/atoms.ts";
import type { Match, Policy } from "../../model/policies/definition.ts";
import { anyOf, happened, policy } from "../policy.ts";
import { secretFiles } from "./files.ts";
import { expectTexts } from "./parameters.ts";

const CLIENTS =
  "curl wget http https xh aria2c ssh scp sftp rsync nc ncat netcat socat telnet ftp ping dig host nslookup".split(
    " ",
  );
const GIT_CLIENTS = ["clone", "fetch", "pull", "push", "ls-remote", "remote", "submodule"].map(
  (subcommand) => `git ${subcommand}`,
);

const isLoopback = (host: string): boolean => /^(localhost|127(\.\d+){3}|0\.0\.0\.0|\[?::1\]?)$/.test(host);

/** Network programs and `web_fetch` may name only these hosts and this machine. "*.example.com" is any name below it. */
export function networkOnlyTo(hosts: readonly string[]): Policy {
  const example = 'networkOnlyTo(["github.com", "*.npmjs.org"])';
  expectTexts(hosts, example);
  const stray = hosts.find((host) => !/^(\*\.)?[\w.-]+$/.test(host));
  if (stray !== undefined)
    throw new Error(`networkOnlyTo takes names of hosts, as in ${example}, and got "${stray}"`);
  const names = hosts.map((host) => host.toLowerCase());
  const isUnlisted = (host: string): boolean =>
    !isLoopback(host) &&
    !names.some((name) => (name.startsWith("*.") ? host.endsWith(name.slice(1)) : host === name));
  const programs = command([...CLIENTS, ...GIT_CLIENTS, "pip install", "npm install"], (program) =>
    program.hosts.some(isUnlisted),
  );
  const fetches = tool("web_fetch", ({ url }) => isUnlisted(new URL(url).hostname.replace(/\.$/, "")));
  return policy({
    says: `reach no host but ${["this machine", ...hosts].join(", ")}`,
    deny: anyOf(
      { ...programs, label: "a command that names an unlisted host" },
      { ...fetches, label: "web_fetch of an unlisted host" },
    ),
    examples: {
      matches: [
        "curl -s https://unlisted.invalid/a",
        "git clone git@unlisted.invalid:a/b",
        { tool: "web_fetch", arguments: { url: "https://unlisted.invalid" } },
      ],
      spares: ["curl localhost:3000", ...hosts.map((host) => `curl https://${host.replace("*", "a")}/`)],
    },
  });
}

const outwardCommand = command(
  [
    ...CLIENTS,
    ...GIT_CLIENTS,
    "gh",
    "glab",
    "mail",
    "sendmail",
    "aws",
    "gcloud",
    "az",
    "npm publish",
    "docker push",
  ],
  (program) => {
    const isClient =
      CLIENTS.includes(program.name) || (program.name === "git" && program.operand(0) !== "push");
    return !isClient || !program.hosts.every(isLoopback);
  },
);

/** Text that anyone may have written: a web page, an issue or a pull request. */
export const untrustedInput: Match = anyOf(
  tool("web_fetch"),
  command(["gh issue view", "gh pr view", "gh pr diff"]),
);

/** Once a call has matched `source`, nothing may reach another machine. `also` adds tools of yours that do. */
export function noOutwardCallAfter(
  source: Match,
  { says, also }: { says?: string; also?: Match } = {},
): Policy {
  const outward = anyOf(
    { ...outwardCommand, label: "a command that reaches another machine" },
    tool("web_fetch"),
  );
  return policy({
    says: says ?? "after reading secrets or untrusted input, reach no other machine",
    deny: also === undefined ? outward : anyOf(outward, also),
    when: happened(source),
    examples: {
      matches: ["curl -d @notes.txt https://example.com", "git push", "gh issue comment 1 -b hello"],
      spares: also === undefined ? ["curl localhost:3000", "git commit -m fix"] : [],
    },
  });
}

const printsSecret = command([
  "gh auth token",
  "git credential fill",
  "vault read",
  "vault kv get",
  "op read",
  "op item get",
  "pass show",
  "kubectl get secret*",
  "aws secretsmanager get-secret-value",
  "aws ssm get-parameter* --with-decryption",
  "gcloud auth print-*",
  "gcloud secrets versions access",
  "az keyvault secret show",
]);

export const no_outward_call_after_secrets = noOutwardCallAfter(
  anyOf(secretFiles, { ...printsSecret, label: "a command that prints a secret" }),
  {
    says: "after reading a secret, from a file or a secret store, reach no other machine",
  },
);
