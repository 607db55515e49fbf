import * as z from "zod";
import {
  acceptsPeer,
  acceptsProcess,
  CallerFacts,
  Created,
  CwdFound,
  callerOf,
  cwdVerdict,
  mayApprove,
  PeerConfinement,
  privateMode,
  SocketDirFound,
  SocketFound,
  socketDirVerdict,
  socketVerdict,
  TcpRequest,
  tcpVerdict,
  Uid,
} from "../../model/hosting/access.ts";
import { law } from "../law.ts";

export const cwd_is_explicit = law({
  says: "a session opens only in a directory that it named and that is there",
  restates: true,
  forAll: { found: CwdFound },
  holds: ({ found }) => cwdVerdict(found) !== "open" || found === "directory",
});

export const cwd_dir_opens = law({
  says: "a named directory that exists opens",
  restates: true,
  forAll: {},
  holds: () => cwdVerdict("directory") === "open",
});

export const cwd_none_refused = law({
  says: "a name is asked for exactly when none was given",
  restates: true,
  forAll: { found: CwdFound },
  holds: ({ found }) => (cwdVerdict(found) === "needs_name") === (found === "unnamed"),
});

export const cwd_gone_refused = law({
  says: "a directory is called gone exactly when nothing is at its path",
  restates: true,
  forAll: { found: CwdFound },
  holds: ({ found }) => (cwdVerdict(found) === "gone") === (found === "missing"),
});

export const cwd_file_refused = law({
  says: "a path is called no directory exactly when something else is there",
  restates: true,
  forAll: { found: CwdFound },
  holds: ({ found }) => (cwdVerdict(found) === "not_directory") === (found === "not_directory"),
});

export const private_on_create = law({
  says: "what the engine creates gives its group and others nothing",
  forAll: { created: Created },
  holds: ({ created }) => privateMode(created) % 64 === 0,
});

export const owner_can_use_what_is_created = law({
  says: "the owner can read and write it, can enter a folder, and cannot run a file",
  restates: true,
  forAll: { created: Created },
  holds: ({ created }) => Math.floor(privateMode(created) / 64) === 4 + 2 + (created === "file" ? 0 : 1),
});

/** Of one octal digit of a mode. */
function grantsWrite(digit: number): boolean {
  return digit === 2 || digit === 3 || digit === 6 || digit === 7;
}

function isShared(mode: number): boolean {
  return grantsWrite(Math.floor(mode / 8) % 8) || grantsWrite(mode % 8);
}

function isPrivateTo(uid: number, found: SocketDirFound): boolean {
  return found.kind === "directory" && found.owner === uid && !isShared(found.mode);
}

export const socket_dir_owned = law({
  says: "a socket's directory is used only if it is a real directory of the user's that nobody else can write to",
  forAll: { uid: Uid, found: SocketDirFound },
  holds: ({ uid, found }) => socketDirVerdict(uid, found) !== "use" || isPrivateTo(uid, found),
});

export const socket_dir_progress = law({
  says: "every such directory is used, whoever may read or enter it",
  restates: true,
  forAll: { uid: Uid, found: SocketDirFound },
  given: ({ uid, found }) => isPrivateTo(uid, found),
  holds: ({ uid, found }) => socketDirVerdict(uid, found) === "use",
});

export const socket_dir_created = law({
  says: "the directory is created exactly when nothing is at its path",
  restates: true,
  forAll: { uid: Uid, found: SocketDirFound },
  holds: ({ uid, found }) => (socketDirVerdict(uid, found) === "create") === (found.kind === "missing"),
});

export const socket_dir_created_used = law({
  says: "a directory that the server has created passes its second look",
  forAll: { uid: Uid },
  holds: ({ uid }) =>
    socketDirVerdict(uid, { kind: "directory", owner: uid, mode: privateMode("directory") }) === "use",
});

export const socket_dir_fault_is_true = law({
  says: "a refusal names a fault that the path has, and blames the mode only of the user's own directory",
  restates: true,
  forAll: { uid: Uid, found: SocketDirFound },
  holds: ({ uid, found }) => {
    const verdict = socketDirVerdict(uid, found);
    return (
      (verdict === "symlink") === (found.kind === "symlink") &&
      (verdict === "not_directory") === (found.kind === "other") &&
      (verdict === "foreign") === (found.kind === "directory" && found.owner !== uid) &&
      (verdict === "writable") === (found.kind === "directory" && found.owner === uid && isShared(found.mode))
    );
  },
});

export const socket_only_dead_is_removed = law({
  says: "what is at the socket's path is removed exactly when it is a socket that nobody listens on",
  restates: true,
  forAll: { found: SocketFound },
  holds: ({ found }) => (socketVerdict(found) === "replace") === (found === "dead_socket"),
});

export const socket_free_path_is_bound = law({
  says: "a free path is bound as it is, and a refusal says truly whether a live socket or something else is there",
  restates: true,
  forAll: { found: SocketFound },
  holds: ({ found }) =>
    (socketVerdict(found) === "bind") === (found === "missing") &&
    (socketVerdict(found) === "in_use") === (found === "live_socket") &&
    (socketVerdict(found) === "not_socket") === (found === "other"),
});

export const peer_same_uid = law({
  says: "a peer of another uid is refused, root too, and so is one whose uid cannot be read",
  restates: true,
  forAll: { uid: Uid, peer: Uid.nullable() },
  holds: ({ uid, peer }) => !acceptsPeer(uid, peer) || (peer !== null && peer === uid),
});

export const peer_own_accepted = law({
  says: "a peer of the server's own uid is accepted",
  restates: true,
  forAll: { uid: Uid },
  holds: ({ uid }) => acceptsPeer(uid, uid),
});

export const tcp_off_unless_asked = law({
  says: "TCP is off exactly when no port is given, whatever the key",
  restates: true,
  forAll: { request: TcpRequest },
  holds: ({ request }) => (tcpVerdict(request) === "off") === !request.hasPort,
});

export const tcp_needs_usable_key = law({
  says: "a port is opened exactly when there is a key of at least 16 printable characters; otherwise one is asked for",
  restates: true,
  forAll: { request: TcpRequest },
  given: ({ request }) => request.hasPort,
  holds: ({ request }) =>
    tcpVerdict(request) === (!request.keyIsPrintable || request.keyLength < 16 ? "needs_key" : "listen"),
});

export const tcp_without_key_gets_only_health = law({
  says: "on TCP a caller without a key is told the server's health and refused all else",
  restates: true,
  forAll: { facts: CallerFacts },
  given: ({ facts }) => facts.via === "tcp" && !facts.hasKey && !facts.hasApprovalKey,
  holds: ({ facts }) => callerOf(facts) === (facts.asksHealth ? "prober" : "stranger"),
});

export const approving_takes_a_key_of_its_own = law({
  says: "on TCP the approval key approves and the API key never does, while the socket always may",
  forAll: { facts: CallerFacts },
  given: ({ facts }) => facts.asksApprovals && !(facts.hasKey && facts.hasApprovalKey),
  holds: ({ facts }) => mayApprove(callerOf(facts)) === (facts.via === "socket" || facts.hasApprovalKey),
});

export const approval_key_opens_nothing_else = law({
  says: "apart from the routes of approvals, a caller is treated the same with the approval key as without it",
  forAll: { facts: CallerFacts },
  given: ({ facts }) => !facts.asksApprovals,
  holds: ({ facts }) => callerOf(facts) === callerOf({ ...facts, hasApprovalKey: false }),
});

export const rightful_callers_stand_apart = law({
  says: "the socket needs no key, the key opens TCP, and nobody else is counted against either's rate",
  restates: true,
  forAll: { facts: CallerFacts },
  holds: ({ facts }) =>
    (callerOf(facts) === "owner") === (facts.via === "socket") &&
    (callerOf(facts) === "key_holder") === (facts.via === "tcp" && facts.hasKey),
});

export const sandboxed_process_cannot_use_the_server = law({
  says: "a server outside the sandbox refuses a sandboxed process, any server refuses one that has gone, and no other",
  restates: true,
  forAll: { peer: PeerConfinement, serverIsSandboxed: z.boolean() },
  holds: ({ peer, serverIsSandboxed }) =>
    acceptsProcess(peer, serverIsSandboxed) !==
    (peer === "gone" || (peer === "sandboxed" && !serverIsSandboxed)),
});
