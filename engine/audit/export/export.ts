// A stored session and its descendants as the lines of an export.

import { hash } from "node:crypto";
import { createReadStream, existsSync } from "node:fs";
import path from "node:path";
import {
  ARTIFACT_NAME,
  type BodyLine,
  EXPORT_FORMAT,
  type ExportHeader,
  FORMAT_WITHOUT_CHANGES,
  FORMAT_WITHOUT_SUBAGENTS,
  type SubagentHeader,
} from "../../adapters/export/lines.ts";
import { artifactFolder } from "../../base/home.ts";
import type { JournalRecord } from "../../core/record.ts";
import { childrenById, type JournalSource, spawnedIn } from "../../core/source.ts";
import { sha256 } from "../../core/texts.ts";
import type { ExportedChanges } from "./changes.ts";
import type { RedactedLink, Redaction } from "./redaction.ts";

const ARTIFACT_CHUNK_BYTES = 768 * 1024;

interface ExportOptions {
  home: string;
  redact: boolean;
  artifacts: boolean;
  changes?: ExportedChanges | undefined;
  onMissingArtifact(name: string): void;
}

function artifactNamesIn({ events }: JournalRecord): string[] {
  const names = events.map(({ data }) => path.basename(("output" in data && data.output.artifact) || ""));
  return names.filter((name) => ARTIFACT_NAME.test(name));
}

async function* artifactLines(name: string, file: string): AsyncGenerator<BodyLine & { type: "artifact" }> {
  let offset = 0;
  for await (const bytes of createReadStream(file, {
    highWaterMark: ARTIFACT_CHUNK_BYTES,
  }) as AsyncIterable<Buffer>) {
    yield { type: "artifact", name, offset, sha256: hash("sha256", bytes), base64: bytes.toString("base64") };
    offset += bytes.length;
  }
}

async function* asStored(source: JournalSource): AsyncGenerator<RedactedLink> {
  for await (const link of source.links())
    yield { link, record: link.record, hash: sha256(JSON.stringify(link.record)) };
}

/** One session's lines, and then those of each subagent that it has spawned. */
async function* treeLines(
  source: JournalSource,
  journals: ReadonlyMap<string, JournalSource>,
  options: ExportOptions,
  redaction: Redaction | null,
): AsyncGenerator<SubagentHeader | BodyLine> {
  const { sessionId } = source;
  const spawned = new Set<string>();
  const end = { type: "end" as const, records: 0, head: "", artifact_bytes: 0 };
  const artifacts = new Set<string>();
  // An inherited artifact lies with the session that made it, or with whichever imported that one.
  const writers = new Set([sessionId]);
  for await (const { link, record, hash: head } of redaction?.links(source) ?? asStored(source)) {
    for (const id of spawnedIn(source, link)) spawned.add(id);
    end.head = head;
    end.records += 1;
    yield {
      type: "record",
      hash: end.head,
      record,
      ...(!options.redact && { texts: Object.fromEntries(link.texts) }),
    };
    writers.add(record.session);
    if (options.artifacts) for (const each of artifactNamesIn(record)) artifacts.add(each);
  }

  for (const each of artifacts) {
    const file = [...writers].map((id) => path.join(artifactFolder(options.home, id), each)).find(existsSync);
    if (file === undefined) options.onMissingArtifact(each);
    for await (const line of file === undefined ? [] : artifactLines(each, file)) {
      end.artifact_bytes += Buffer.byteLength(line.base64, "base64");
      yield line;
    }
  }

  let objects = 0;
  for await (const line of options.changes?.linesOf(sessionId) ?? []) {
    objects += 1;
    yield line;
  }

  const children = [...spawned].flatMap((id) => journals.get(id) ?? []);
  yield {
    ...end,
    ...(objects > 0 && { objects }),
    ...(children.length > 0 && { children: children.map((child) => child.sessionId) }),
  };
  for (const child of children) {
    yield { type: "child", session_id: child.sessionId, parent_id: sessionId };
    yield* treeLines(child, await childrenById(child), options, redaction);
  }
}

export async function* exportLines(
  source: JournalSource,
  options: ExportOptions,
): AsyncGenerator<ExportHeader | SubagentHeader | BodyLine> {
  const journals = await childrenById(source);
  const redaction = options.redact ? new (await import("./redaction.ts")).Redaction() : null;
  await redaction?.hashSubagentsOf(source);
  const plainFormat = journals.size > 0 ? FORMAT_WITHOUT_CHANGES : FORMAT_WITHOUT_SUBAGENTS;
  yield {
    type: "lawful.export",
    format: options.changes ? EXPORT_FORMAT : plainFormat,
    session_id: source.sessionId,
    name: options.redact ? null : source.name,
    redacted: options.redact,
  };
  yield* treeLines(source, journals, options, redaction);
}
