// The hosts that a program's arguments name.
import { hasOption, valuesOf } from "../../../base/shell/arguments.ts";
import { DIGITS, isLiteral, isUnknown, MANY } from "../../../base/shell/placeholders.ts";
import type { Invocation } from "../../../base/shell/script.ts";
import { CannotTell } from "./answer.ts";

const SCHEME = /^[a-z][a-z\d+.-]*:\/\//i;
/** As in `user@host:path`. */
const REMOTE_PATH = /^[^/:]+:/;

function hostOf(address: string): string[] {
  if (/^file:/i.test(address) && !address.includes(MANY)) return [];
  const [authority = ""] = address.replace(SCHEME, "").split(/[/?#]/, 1);
  const host = authority.slice(authority.lastIndexOf("@") + 1).replace(/:[^\]]*$/, "");
  // curl expands braces, and parsers disagree about a backslash.
  if (
    address.includes(MANY) ||
    !isLiteral(host + authority.replaceAll(DIGITS, "")) ||
    /[{\\]/.test(authority)
  )
    throw new CannotTell("argument");
  return [host.toLowerCase().replace(/\.$/, "") || "localhost"];
}

function addressesOf({ arguments: read, environment }: Invocation): string[] {
  const { name, operands, possibleValues } = read;
  const mayBeAddress = (word: string): boolean =>
    SCHEME.test(word) || isUnknown(word[0] ?? "") || word.includes(MANY);
  const isRemote = (word: string): boolean => mayBeAddress(word) || REMOTE_PATH.test(word);
  const proxies = Object.entries(environment).flatMap(([key, value]) =>
    /^(https?|all)_proxy$/i.test(key) && value ? value : [],
  );
  if (name === "curl" || name === "wget") {
    if (hasOption(read, ...(name === "curl" ? ["-K", "--resolve", "--connect-to"] : ["-i", "-e"])))
      throw new CannotTell("argument");
    const urls = operands.filter(
      (word, at) => !possibleValues.has(at) || !/^[\w-]*$/.test(word) || operands.length === 1,
    );
    return [
      ...urls,
      ...valuesOf(read, "--url", "--proxy", "--preproxy", "--socks4", "--socks5", "--socks5-hostname"),
      ...proxies,
    ];
  }
  if (/^(ssh|sftp|scp)$/.test(name) && valuesOf(read, "-o").some((it) => /^(proxy|hostname)/i.test(it)))
    throw new CannotTell("argument");
  if (/^(ssh|sftp|nc|ncat|netcat|telnet|ftp|ping)$/.test(name))
    return name === "nc" && hasOption(read, "-l") ? [] : [...operands.slice(0, 1), ...valuesOf(read, "-J")];
  if (/^(dig|host|nslookup)$/.test(name)) return operands.filter((word) => !/^(\+|[A-Z]+$)/.test(word));
  if (/^(http|https|xh)$/.test(name)) return operands.filter((word) => !/^[A-Z]+$/.test(word)).slice(0, 1);
  if (name === "socat")
    return operands.flatMap(
      (word) =>
        /^(?:tcp|udp|openssl|ssl)[46]?(?:-connect)?:(.*)/i.exec(word)?.[1] ?? (isUnknown(word) ? word : []),
    );
  if (name === "scp" || name === "rsync") return [...operands.filter(isRemote), ...valuesOf(read, "-J")];
  if (name !== "git")
    return [
      ...[...operands, ...read.options.flatMap(({ value }) => value ?? [])].filter((word) =>
        SCHEME.test(word),
      ),
      ...proxies,
    ];
  // After the repository come refspecs, which look like host:path.
  const places = /^(remote|submodule)$/.test(operands[0] ?? "") ? operands.slice(2) : operands.slice(1, 2);
  return [...[...places, ...valuesOf(read, "--repo")].filter(isRemote), ...proxies];
}

export function hostsOf(invocation: Invocation): string[] {
  return [...new Set(addressesOf(invocation).flatMap(hostOf))];
}
