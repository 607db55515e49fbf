// Links a PostgreSQL database to the homes that hold its sessions' files. It stores ids, and they have marker files.
import { randomUUID } from "node:crypto";
import { existsSync, readdirSync } from "node:fs";
import path from "node:path";
import { badInput, LawfulError, messageOf } from "../../base/errors.ts";
import { makePrivateFile, makePrivateFolder } from "../../base/home.ts";
import type { DocumentStore } from "../../core/document-store.ts";

type Marker = "database" | "shared-home";

const markersIn = (home: string, marker: Marker): string => path.join(home, "markers", marker);

function writeMarker(home: string, marker: Marker, id: string): void {
  try {
    makePrivateFolder(markersIn(home, marker));
    makePrivateFile(path.join(markersIn(home, marker), id));
  } catch (error) {
    throw badInput(
      `cannot write in ${home} (${messageOf(error)}); set LAWFUL_HOME to a folder that you can write to`,
    );
  }
}

/** The stored id, or else a new one. Of two processes that make one at once, the first wins. */
async function idOf(
  documents: DocumentStore,
  marker: Marker,
  prepare?: (id: string) => void,
): Promise<string> {
  const stored = await documents.get("marker", marker);
  if (stored !== null) return stored.id;
  const id = randomUUID();
  prepare?.(id);
  try {
    return (await documents.put("marker", { id, name: marker, body: null }, new Date())).id;
  } catch (error) {
    const winner = error instanceof LawfulError ? await documents.get("marker", marker) : null;
    if (winner === null) throw error;
    return winner.id;
  }
}

export async function markHomeAsUsed(documents: DocumentStore, home: string): Promise<void> {
  writeMarker(home, "database", await idOf(documents, "database"));
}

/** If so, a folder whose session this database lacks may belong to the other. */
export async function servesAnotherDatabase(documents: DocumentStore, home: string): Promise<boolean> {
  const folder = markersIn(home, "database");
  const own = await documents.get("marker", "database");
  return existsSync(folder) && readdirSync(folder).some((id) => id !== own?.id);
}

/** The home of the first server or worker to start is the shared one. */
export async function checkHomeIsShared(documents: DocumentStore, home: string): Promise<void> {
  const id = await idOf(documents, "shared-home", (made) => writeMarker(home, "shared-home", made));
  const file = path.join(markersIn(home, "shared-home"), id);
  if (existsSync(file)) return markHomeAsUsed(documents, home);
  throw badInput(
    `${home} is not the home that this database's other servers and workers use; mount that one and set LAWFUL_HOME to it, or if it is lost, create the empty file ${file}`,
  );
}
