// The library's audits.
import type { Audit } from "../../audit/findings.ts";
import { openSource } from "../../audit/open-source.ts";
import { auditJournal, type ReplayOptions } from "../../audit/replay.ts";
import { auditAll, type SessionAudit } from "../../audit/replay-all.ts";
import { loadTraceLaws } from "../../audit/trace-laws.ts";
import { badInput } from "../../base/errors.ts";
import { checkOptionNames } from "../../base/options.ts";
import { checkedLayer } from "../../base/settings/check.ts";
import type { SettingsInput } from "../../base/settings/schema.ts";
import type { LocalEngine } from "../../session/engine.ts";
import type { SessionFilter } from "../../session/listing.ts";

export interface AuditOptions {
  /** Files whose laws and policies are checked too. */
  laws?: readonly string[];
  /** Finds the first decision that these would have changed. */
  settings?: SettingsInput;
}

async function replayOptionsOf({ laws: files = [], settings }: AuditOptions): Promise<ReplayOptions> {
  if (!Array.isArray(files) || files.some((file) => typeof file !== "string"))
    throw badInput('the laws of a replay are a list of files, such as ["house.ts"]');
  const { laws, policies, others } = await loadTraceLaws(files);
  return {
    laws,
    policies,
    otherLaws: others,
    settings: settings && checkedLayer(settings, "the replay's settings"),
  };
}

export async function replayOne(
  engine: LocalEngine,
  reference: string,
  options: AuditOptions & { head?: string },
): Promise<Audit> {
  checkOptionNames("replay", options, ["head", "laws", "settings"]);
  const source = await openSource(engine, reference);
  return auditJournal(source, { ...(await replayOptionsOf(options)), head: options.head });
}

export async function* replayMany(
  engine: LocalEngine,
  filter: SessionFilter,
  options: AuditOptions,
): AsyncGenerator<SessionAudit> {
  checkOptionNames("replayAll", options, ["laws", "settings"]);
  yield* auditAll(engine, filter, await replayOptionsOf(options));
}
