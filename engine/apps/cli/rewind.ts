// `rewind` and `fork`.

import { badInput } from "../../base/errors.ts";
import { oneLine } from "../../base/text.ts";
import { readCommitted } from "../../core/read.ts";
import type { LocalEngine } from "../../session/engine.ts";
import { forkStored } from "../../session/fork.ts";
import { foldStored } from "../../views/fold.ts";
import { foldSubagents, NO_SUBAGENTS } from "../../views/subagent-index.ts";
import { type SubagentInfo, titleOf } from "../../views/subagent-info.ts";
import { printUndone } from "./changes.ts";
import { rewindAnywhere } from "./live/rewind-and-delete.ts";
import { print, printJson, printStderr } from "./output.ts";
import { type JsonFlag, sequenceIn, withEngine } from "./sessions.ts";

const FILES_STAY = "Files are not rewound: the directory is as the later events left it.";

async function childrenHeldBy(
  engine: LocalEngine,
  id: string,
  jobs: readonly string[],
): Promise<SubagentInfo[]> {
  if (jobs.length === 0) return [];
  const { store, row } = await engine.find(id);
  const { byId } = await foldStored(foldSubagents, NO_SUBAGENTS, readCommitted(store, row));
  return [...byId.values()].filter(({ job }) => jobs.includes(job)).map(({ info }) => info);
}

export interface RewindFlags extends JsonFlag {
  to: string;
  files?: boolean;
  force?: boolean;
}

export function rewindCommand(
  reference: string,
  { json, to: text, ...options }: RewindFlags,
): Promise<number> {
  const target = sequenceIn("--to", text);
  if (options.force && !options.files) throw badInput("--force is about files; give --files too");
  return withEngine(async (engine) => {
    const { store, row } = await engine.find(reference);
    const rewound = await rewindAnywhere(engine, store, row, target, options);
    const { files } = rewound;
    const exitCode = files?.ok === false ? 1 : 0;
    const children = await childrenHeldBy(engine, row.id, rewound.stoppingJobs);
    if (json) {
      const stopping = children.length > 0 && { stoppingChildren: children.map(({ id }) => id) };
      printJson({
        type: "rewound",
        session_id: row.id,
        ...rewound,
        ...stopping,
        ...(!files && { note: FILES_STAY }),
      });
      return exitCode;
    }
    print(`Rewound ${row.id} to event ${rewound.to}${files ? ", with its files." : `. ${FILES_STAY}`}`);
    if (files) printUndone(row.name ?? row.id, files);
    for (const child of children) {
      const copy = child.workspace === "isolated" ? ", and what it has changed is handed back then" : "";
      printStderr(
        `! the subagent ${oneLine(titleOf(child))} began later, so the next resume stops it${copy}`,
        "warning",
      );
    }
    return exitCode;
  });
}

export function forkCommand(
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
      printStderr(`Forked ${row.id} at event ${to}. ${FILES_STAY}`);
    }
    return 0;
  });
}
