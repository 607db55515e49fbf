// A stored session as the lines of an export.
import { hash } from "node:crypto";
import { createReadStream, existsSync } from "node:fs";
import path from "node:path";
import { artifactFolder } from "../home.ts";
import type { JournalRecord } from "../journal/record.ts";
import type { JournalSource } from "../journal/source.ts";
import { sha256 } from "../journal/texts.ts";
import { ARTIFACT_NAME, type BodyLine, EXPORT_FORMAT, type Header } from "./lines.ts";

const ARTIFACT_CHUNK_BYTES = 768 * 1024;

export interface ExportOptions {
  home: string;
  redact: boolean;
  artifacts: boolean;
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

export async function* exportLines(
  source: JournalSource,
  options: ExportOptions,
): AsyncGenerator<Header | BodyLine> {
  const { sessionId, name } = source;
  yield {
    type: "lawful.export",
    format: EXPORT_FORMAT,
    session_id: sessionId,
    name,
    redacted: options.redact,
  };

  const end = { type: "end" as const, records: 0, head: "", artifact_bytes: 0 };
  const artifacts = new Set<string>();
  // An inherited artifact lies with the session that made it, or with whichever imported that one.
  const writers = new Set([sessionId]);
  for await (const { record, texts } of source.links()) {
    end.head = sha256(JSON.stringify(record));
    end.records += 1;
    yield {
      type: "record",
      hash: end.head,
      record,
      ...(!options.redact && { texts: Object.fromEntries(texts) }),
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
  yield end;
}
