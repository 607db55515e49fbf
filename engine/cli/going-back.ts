// `rewind` and `fork`.
import { badInput } from "../errors.ts";
import { forkStored } from "../session/fork.ts";
import { rewindStored } from "../session/rewind.ts";
import { print, printAside, printJson } from "./output.ts";
import { type JsonFlag, withEngine } from "./stored.ts";

const FILES_STAY = "Files are not rewound: the directory is as the later events left it.";

function sequenceIn(flag: string, text: string): number {
  if (/^\d+$/.test(text)) return Number(text);
  throw badInput(
    `${flag} takes an event's sequence, as "lawful show" lists them, not ${JSON.stringify(text)}`,
  );
}

export function rewind(reference: string, { json, to: text }: JsonFlag & { to: string }): Promise<number> {
  const target = sequenceIn("--to", text);
  return withEngine(async (engine) => {
    const { store, row } = await engine.find(reference);
    const rewound = await rewindStored(engine.host, store, row, target);
    if (json) printJson({ type: "rewound", session_id: row.id, ...rewound, note: FILES_STAY });
    else print(`Rewound ${row.id} to event ${rewound.to}. ${FILES_STAY}`);
    return 0;
  });
}

export function fork(
  reference: string,
  { json, at, name }: JsonFlag & { at: string; name?: string },
): Promise<number> {
  const target = sequenceIn("--at", at);
  return withEngine(async (engine) => {
    const { store, row } = await engine.find(reference);
    const { id, to } = await forkStored(engine.host, store, row, target, name);
    if (json) {
      printJson({
        type: "forked",
        session_id: id,
        name: name ?? null,
        from: row.id,
        at: to,
        note: FILES_STAY,
      });
    } else {
      print(id);
      printAside(`Forked ${row.id} at event ${to}. ${FILES_STAY}`);
    }
    return 0;
  });
}
