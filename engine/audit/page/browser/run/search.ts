// Finds things by what they say. Each phrase and text is looked through once, however many events share it.
import type { CallId, EntryNumber, FileChange, Message, NamedText, TextId } from "../../data.ts";
import type { Run } from "./run.ts";

/** Matches the query as it was typed, in either case. */
export function patternOf(query: string, flags = ""): RegExp {
  return new RegExp(query.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), `i${flags}`);
}

export class Search {
  readonly query: string;
  readonly #run: Run;
  readonly #pattern: RegExp;
  readonly #inPhrase: boolean[];
  readonly #inText: boolean[];

  constructor(run: Run, query: string) {
    const pattern = patternOf(query);
    this.query = query;
    this.#run = run;
    this.#pattern = pattern;
    this.#inPhrase = run.data.phrases.map((phrase) => pattern.test(phrase));
    this.#inText = run.data.texts.map(
      ({ start, rest }) => pattern.test(start ?? "") || pattern.test(rest?.end ?? ""),
    );
  }

  inText(id: TextId | undefined): boolean {
    return this.#inText[id ?? -1] ?? false;
  }

  inTexts(texts: readonly NamedText[]): boolean {
    return texts.some(([, id]) => this.inText(id));
  }

  #inArguments(id: CallId): boolean {
    const call = this.#run.data.calls[id];
    return call !== undefined && (this.inTexts(call.fields) || this.inText(call.patch));
  }

  inCall(id: CallId): boolean {
    const call = this.#run.data.calls[id];
    if (call === undefined) return false;
    return (
      this.#inPhrase[call.name] ||
      this.#inArguments(id) ||
      [call.result, call.jobResult].some((text) => this.inText(text)) ||
      this.#run.changesBy(id).some((change) => this.inChange(change)) ||
      (call.nested ?? []).some((nested) => this.inCall(nested))
    );
  }

  inChange({ path, patch }: FileChange): boolean {
    return this.#inPhrase[path] || this.inText(patch);
  }

  inMessage(message: Message): boolean {
    if (message.kind === "command") return this.inCall(message.call);
    if (message.kind === "reply")
      return message.parts.some((part) =>
        part.kind === "call" ? this.inCall(part.call) : this.inText(part.text),
      );
    return "text" in message ? this.inText(message.text) : this.inEvent(message.place);
  }

  /** "#12" finds the session's event 12, and a subagent's name its events. */
  inEvent(place: EntryNumber): boolean {
    const run = this.#run;
    const subagent = run.subagentAt(place);
    if (subagent === undefined && this.query === `#${run.sequenceAt(place)}`) return true;
    if (subagent !== undefined && (subagent.id === this.query || this.#pattern.test(subagent.name)))
      return true;
    if (run.findingsAt(place).some(({ kind, message }) => this.#pattern.test(`${kind} ${message}`)))
      return true;
    const entry = run.entry(place);
    if (entry === undefined) return false;
    // The wording that all events of a type share is left out, or a common word would find them all.
    const { title, type, rule, state, laws, texts, calls = [] } = entry;
    return (
      [title, type, rule[0]].some((id) => this.#inPhrase[id]) ||
      state.some(([, value]) => this.#inPhrase[value]) ||
      laws.some(([name]) => run.phrase(name) === this.query) ||
      this.inTexts(texts) ||
      calls.some((id) => this.#inArguments(id)) ||
      run.changesAt(place).some((change) => this.inChange(change))
    );
  }
}
