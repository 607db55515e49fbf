// Lists and answers questions. It only reads and writes the store, so it works whoever owns their sessions.
import { userInfo } from "node:os";
import { findSession } from "../../adapters/store/find.ts";
import { badInput, LawfulError } from "../../base/errors.ts";
import { checkOptionNames } from "../../base/options.ts";
import { maskedMessage } from "../../base/secrets/secrets.ts";
import { clip } from "../../base/text.ts";
import type { QuestionRow } from "../../core/approval-store.ts";
import type { Store } from "../../core/store.ts";
import { hashesIn, resolveTexts } from "../../core/texts.ts";
import { questionJson } from "../../views/events.ts";
import type { AnsweredApproval, AnswerOptions, Approval, ApprovalAnswer, Approvals } from "./types.ts";

export const MAX_BY_LENGTH = 200;
export const MAX_REASON_LENGTH = 4000;
/** The end of the year 9999. */
const LAST_DATE_MS = 253_402_300_799_000;

export interface InboxDeps {
  /** Null if the home has none yet. */
  store(): Promise<Store | null>;
  now(): Date;
  env: NodeJS.ProcessEnv;
}

/** The question has an answer already, has expired, or was never asked. */
export class NotWaiting extends LawfulError {
  constructor(message: string) {
    super("bad_input", message);
  }
}

export function userName(): string {
  try {
    return userInfo().username;
  } catch {
    return `uid ${process.getuid?.()}`;
  }
}

function checkText(name: string, text: unknown, most: number): void {
  if (text === undefined || (typeof text === "string" && text.length <= most)) return;
  throw badInput(`an answer's "${name}" must be a string of at most ${most} characters`);
}

function checkAnswer(answer: ApprovalAnswer): void {
  if (typeof answer?.approved !== "boolean")
    throw badInput("an answer must be {approved: true} or {approved: false}, perhaps with by and reason");
  checkOptionNames("an answer", answer, ["approved", "by", "reason"]);
  checkText("by", answer.by, MAX_BY_LENGTH);
  checkText("reason", answer.reason, MAX_REASON_LENGTH);
}

export async function approvalOf(store: Store, row: QuestionRow): Promise<Approval> {
  const { sessionId, question } = row;
  const [texts, { cwd }] = await Promise.all([
    store.texts(sessionId, hashesIn(question)),
    findSession(store, sessionId),
  ]);
  return {
    type: "approval",
    ...questionJson(resolveTexts(question, texts)),
    session_id: sessionId,
    root_session_id: row.rootId,
    cwd,
    requested_at: new Date(row.askedAt).toISOString(),
    expires_at: new Date(Math.min(row.expiresAt, LAST_DATE_MS)).toISOString(),
  };
}

export class ApprovalInbox implements Approvals {
  readonly #deps: InboxDeps;

  constructor(deps: InboxDeps) {
    this.#deps = deps;
  }

  async list(session?: string): Promise<Approval[]> {
    const store = await this.#deps.store();
    const sessionId = session === undefined ? undefined : (await findSession(store, session)).id;
    if (store === null) return [];
    const approvals: Approval[] = [];
    for (const row of await store.approvals.waiting(this.#deps.now().getTime(), sessionId))
      approvals.push(await approvalOf(store, row));
    return approvals;
  }

  async #find(id: string): Promise<{ store: Store; row: QuestionRow }> {
    if (typeof id !== "string")
      throw badInput('give the id of a question as a string, as "lawful approvals" lists it');
    const store = await this.#deps.store();
    const prefix = /^[0-9a-f]+$/.test(id) ? `approval_${id}` : id;
    const rows = /^[a-z]+_[0-9a-f]+$/.test(prefix) ? ((await store?.approvals.find(prefix)) ?? []) : [];
    const [row] = rows;
    const quoted = JSON.stringify(clip(id, 80));
    if (store === null || row === undefined)
      throw new NotWaiting(
        `no question ${quoted} is waiting; it may have been answered or withdrawn, and "lawful approvals" lists those that wait`,
      );
    if (rows.length > 1)
      throw badInput(
        `${quoted} starts several ids (${rows.map(({ question }) => question.id).join(", ")}); give more of it`,
      );
    const { question, answer, expiresAt, rootId } = row;
    const fix = `"lawful resume ${rootId}" continues its session`;
    if (answer !== null)
      throw new NotWaiting(
        `${question.id} was ${answer.approved ? "approved" : "denied"} already, by ${answer.by}; ${fix}`,
      );
    if (expiresAt <= this.#deps.now().getTime())
      throw new NotWaiting(`${question.id} has expired, so its call is denied; ${fix}`);
    return { store, row };
  }

  async get(id: string): Promise<Approval | null> {
    try {
      const { store, row } = await this.#find(id);
      return await approvalOf(store, row);
    } catch (error) {
      if (error instanceof NotWaiting) return null;
      throw error;
    }
  }

  /** Answers exactly this asking of the question, and not a later one about the same call. */
  async answerRow(store: Store, row: QuestionRow, given: ApprovalAnswer): Promise<AnsweredApproval> {
    checkAnswer(given);
    const approval = await approvalOf(store, row);
    const hide = (text: string): string => maskedMessage(text, approval.cwd, this.#deps.env);
    const answer = {
      approved: given.approved,
      by: hide(given.by?.trim() || userName()),
      reason: given.reason?.trim() ? hide(given.reason) : null,
    };
    if (!(await store.approvals.answer(row, { ...answer, at: this.#deps.now().getTime() })))
      throw new NotWaiting(`${approval.id} was answered or withdrawn just now, so this answer was not taken`);
    return {
      ...approval,
      type: "answer",
      ...answer,
      continues: row.isServed || (await store.isOwned(row.rootId)),
    };
  }

  async #answer(
    id: string,
    approved: boolean,
    options: AnswerOptions | undefined,
  ): Promise<AnsweredApproval> {
    checkOptionNames(approved ? "approve" : "deny", options, ["by", "reason"]);
    const { store, row } = await this.#find(id);
    return this.answerRow(store, row, { ...options, approved });
  }

  approve(id: string, options?: AnswerOptions): Promise<AnsweredApproval> {
    return this.#answer(id, true, options);
  }

  deny(id: string, options?: AnswerOptions): Promise<AnsweredApproval> {
    return this.#answer(id, false, options);
  }
}
