import { EditHashes, editIsStale } from "../model/edit.ts";
import { law } from "./law.ts";

export const named_hash_decides_an_edit = law({
  says: "an edit that names a hash is stale exactly when the file has another, whatever the session has seen",
  forAll: { hashes: EditHashes },
  given: ({ hashes }) => hashes.named !== null,
  holds: ({ hashes }) => editIsStale(hashes) === (hashes.named !== hashes.onDisk),
});

export const edit_misses_no_change = law({
  says: "any other edit is stale exactly when the session has seen the file and it has changed since",
  forAll: { hashes: EditHashes },
  given: ({ hashes }) => hashes.named === null,
  holds: ({ hashes }) =>
    editIsStale(hashes) === (hashes.lastSeen !== null && hashes.lastSeen !== hashes.onDisk),
});
