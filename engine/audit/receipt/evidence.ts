// Reads from a session's journal, and its subagents', the facts that a receipt binds.
import { type TestEvidence, testStanding } from "../../../model/audit/receipt.ts";
import type { ChainLink } from "../../core/chain.ts";
import { type CommittedEvent, committedEventsOf } from "../../core/record.ts";
import type { JournalSource } from "../../core/source.ts";
import { sha256 } from "../../core/texts.ts";
import { policyHashes, readKept } from "../../features/policies/set.ts";
import { interleaved } from "../../views/interleave.ts";
import type { ReceiptClaims } from "./statement.ts";

type Evidence = Pick<ReceiptClaims, "policies" | "approvals" | "confinement" | "tests" | "models">;

class EvidenceReader {
  readonly #policies = new Map<string, Evidence["policies"][number]>();
  readonly #approvals = new Map<string, Evidence["approvals"][number]>();
  readonly #confinement = new Map<string, Evidence["confinement"][number]>();
  readonly #models = new Set<string>();
  #hasRunWork = false;
  #tests: Omit<Evidence["tests"], "standing"> & TestEvidence = {
    verdict: null,
    command: null,
    count: null,
    changedSince: false,
  };

  see({ record, after, texts }: ChainLink, sessionId: string, isRoot: boolean): void {
    for (const { next } of isRoot ? record.events : []) {
      const source = next.config?.policies?.source;
      for (const policy of source ? policyHashes(readKept(texts.get(source.$text) ?? "")) : [])
        if (!this.#policies.has(policy.sha256))
          this.#policies.set(policy.sha256, { ...policy, from_start: !this.#hasRunWork });
    }
    for (const event of committedEventsOf(record, after.sequence, texts)) {
      this.#seeAny(event, sessionId);
      if (isRoot) this.#seeTests(event);
    }
  }

  #seeAny({ type, data }: CommittedEvent, sessionId: string): void {
    if (type === "tool.started" || type === "job.started") this.#hasRunWork = true;
    if (type === "output.message.completed" || type === "context.summarized") this.#models.add(data.model);
    if (type === "session.created" || type === "session.configured") {
      // The paths of this machine say nothing to a reader elsewhere.
      const { parent_directories: _, ...confinement } = {
        parent_directories: null,
        ...(data.sandbox ?? { mechanism: "off" }),
      };
      this.#confinement.set(JSON.stringify(confinement), confinement);
    }
    if (type === "approval.requested") {
      const { id, law, tool_call: call } = data;
      const asked = {
        id,
        session_id: sessionId,
        law,
        tool: call.name,
        arguments_sha256: sha256(call.arguments),
      };
      this.#approvals.set(id, { ...asked, approved: null, by: null, reason: null });
    }
    if (type === "approval.decided")
      Object.assign(this.#approvals.get(data.id) ?? {}, {
        approved: data.approved,
        by: data.by,
        reason: data.reason,
      });
  }

  #seeTests({ type, data }: CommittedEvent): void {
    // A run that does not complete leaves no verdict.
    if (type === "verify.started")
      this.#tests = { verdict: null, command: null, count: null, changedSince: false };
    if (type === "verify.completed")
      Object.assign(this.#tests, { verdict: data.verdict, command: data.command, count: data.tests });
    if (type === "files.changed" && data.by !== "tests" && data.changes.length > 0)
      this.#tests.changedSince = true;
  }

  evidence(isFinalTreeKnown: boolean): Evidence {
    const { changedSince, ...tests } = this.#tests;
    return {
      policies: [...this.#policies.values()],
      approvals: [...this.#approvals.values()],
      confinement: [...this.#confinement.values()],
      tests: {
        standing: testStanding({ verdict: tests.verdict, changedSince: changedSince || !isFinalTreeKnown }),
        ...tests,
      },
      models: [...this.#models],
    };
  }
}

export async function readEvidence(source: JournalSource, isFinalTreeKnown: boolean): Promise<Evidence> {
  const reader = new EvidenceReader();
  const rethrow = (_: string, damage: Error): never => {
    throw damage;
  };
  for await (const { ancestry, link } of interleaved(source, rethrow))
    reader.see(link, ancestry.at(-1) ?? source.sessionId, ancestry.length === 0);
  return reader.evidence(isFinalTreeKnown);
}
