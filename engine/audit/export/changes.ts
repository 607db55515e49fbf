// The objects that diff and blame need: the listings of the folders in which something changed, and both versions of
// each file that the session changed. Secrets in them are masked.
import { differences, type Listing } from "../../adapters/checkpoints/tree.ts";
import type { BodyLine } from "../../adapters/export/lines.ts";
import { objectLine } from "../../adapters/export/objects.ts";
import { badInput } from "../../base/errors.ts";
import type { JournalSource } from "../../core/source.ts";
import type { ChangeHistory, SessionHistory } from "../../session/changes/history.ts";
import {
  type MaskedObjects,
  masksFor,
  type SecretSources,
  settingsIn,
} from "../../session/changes/masking.ts";
import { becameUnreadable } from "../../session/changes/net-changes.ts";
import { changesOf, openObjects } from "../../session/changes/objects.ts";
import { withChanges } from "../../session/changes/read.ts";

export interface ExportedChanges {
  linesOf(sessionId: string): AsyncIterable<BodyLine>;
}

function* objectLines(objects: MaskedObjects, session: SessionHistory): Generator<BodyLine> {
  const [listings, contents] = [new Set<string>(), new Set<string>()];
  const listing = (hash: string): Listing => {
    listings.add(hash);
    return objects.listing(hash);
  };
  // Of a change from outside, only the files that the session has changed before.
  const changedPaths = new Set<string>();
  for (const { by, from, to } of session.steps) {
    for (const { path, before, after } of differences({ listing }, from, to)) {
      if (by !== "outside") changedPaths.add(path);
      for (const side of changedPaths.has(path) ? [before, after] : [])
        if (side !== null && side.kind !== "folder" && objects.has(side.hash)) contents.add(side.hash);
    }
  }
  // Only for the listings that it reads, so that the export's diff warns of the same paths.
  becameUnreadable({ has: objects.has, listing }, session);
  for (const hash of listings) yield objectLine(hash, objects.readListing(hash));
  for (const hash of contents) if (!listings.has(hash)) yield objectLine(hash, objects.read(hash));
}

function checkCanMask(history: ChangeHistory, env: NodeJS.ProcessEnv): void {
  const passed = new Set(settingsIn(history).flatMap(({ passEnv = [] }) => passEnv));
  const unset = [...passed].filter((name) => env[name] === undefined).join(", ");
  if (unset !== "" && history.steps.length > 0)
    throw badInput(
      `the session's commands got ${unset}, and a value that is not set here cannot be masked in its files; set it as it was, or to "" if it was not set`,
    );
}

/** It throws before any line is written if the changes cannot all be read, or cannot be masked. */
export function exportedChanges(source: JournalSource, sources: SecretSources): Promise<ExportedChanges> {
  return withChanges(source, sources.home, ({ history, objects }) => {
    for (const step of history.steps) changesOf(objects, step);
    checkCanMask(history, sources.env);
    const masks = masksFor(objects, history, sources);
    return {
      // The store is open only while lines are being read, since a reader may never begin.
      async *linesOf(id) {
        const open = await openObjects(source, sources.home, history);
        try {
          for (const session of history.sessions)
            if (session.id === id) yield* objectLines(masks(open), session);
        } finally {
          open.close();
        }
      },
    };
  });
}
