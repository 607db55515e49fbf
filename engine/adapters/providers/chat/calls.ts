// Groups the fragments of a Chat Completions stream into calls. Servers differ in whether they give
// an index, an id or both, and in whether either is unique.

import { parseJson } from "../../../base/parse-json.ts";
import type { CallBlock } from "../../../core/provider.ts";
import type { ReplyDraft } from "../draft.ts";
import { isBlank } from "../encoding.ts";
import { asArguments, asCount, asFields, asText, type Fields, isFields } from "../fields.ts";

export interface StreamedCall {
  id: string;
  index: number | null;
  part: CallBlock;
  /** Fields that must be sent back with this call, such as Gemini's thought signature. */
  extras: Fields | null;
}

interface Fragment {
  id: string;
  index: number | null;
  name: string;
  arguments: string;
}

/** A name may arrive in pieces. A fragment extends it only while the call's arguments are incomplete. */
function extendsName(call: StreamedCall, fragment: Fragment): boolean {
  const isAddressed = fragment.id === "" ? fragment.index !== null : fragment.id === call.id;
  return isAddressed && !isFields(parseJson(call.part.arguments));
}

/** The call that a fragment continues, if it does not start one. */
function findContinuedCall(calls: readonly StreamedCall[], fragment: Fragment): StreamedCall | undefined {
  const call = calls.findLast(
    ({ id, index }) =>
      (fragment.index === null || fragment.index === index) &&
      (fragment.id === "" || id === "" || fragment.id === id),
  );
  if (call === undefined) {
    // A fragment without a name can start nothing, so an id that changes in mid-call is ignored.
    return fragment.name === "" ? calls.findLast(({ index }) => index === fragment.index) : undefined;
  }
  if (fragment.name === "" || call.part.name === "") return call;
  if (fragment.name !== call.part.name) return extendsName(call, fragment) ? call : undefined;
  // Some servers repeat the name on every fragment. With no id to go by, it starts a second call
  // only after whole arguments.
  const mayStart = fragment.id === "" && (fragment.index === null || fragment.arguments.startsWith("{"));
  return mayStart && isFields(parseJson(call.part.arguments)) ? undefined : call;
}

export function addFragment(draft: ReplyDraft, calls: StreamedCall[], wire: Fields): void {
  const invoked = asFields(wire.function);
  const fragment: Fragment = {
    id: asText(wire.id),
    index: asCount(wire.index),
    name: asText(invoked.name),
    arguments: asArguments(invoked.arguments),
  };
  let call = findContinuedCall(calls, fragment);
  if (call === undefined) {
    if (isBlank(fragment.id + fragment.name + fragment.arguments)) return;
    call = { id: fragment.id, index: fragment.index, part: draft.startCall(fragment.name), extras: null };
    calls.push(call);
  } else if (fragment.name !== "") {
    // The fragment repeats the name, gives a longer version of it, or continues it.
    call.part.name = fragment.name.startsWith(call.part.name)
      ? fragment.name
      : call.part.name + fragment.name;
    draft.count(fragment.name);
  }
  call.id ||= fragment.id;
  draft.write(call.part, fragment.arguments);
  if (isFields(wire.extra_content)) {
    draft.count(JSON.stringify(wire.extra_content));
    call.extras = { extra_content: wire.extra_content };
  }
}
