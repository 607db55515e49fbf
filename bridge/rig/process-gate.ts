// A gate that is a real process, run by the real bash tool. It reads its commands from numbered files, and
// notes TERM without obeying it, so only KILL or a command ends it.

import { existsSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import path from "node:path";
import type { WorkContext } from "../../engine/core/tool.ts";
import { bash, type ShellServices } from "../../engine/features/calls/bash.ts";
import { eventually, type Gate } from "./gate.ts";

function script(name: string): string {
  return `
    exec 2>/dev/null
    trap ': > ${name}.term' TERM
    echo $$ > ${name}.pid
    : > ${name}.ready
    for ((step = 1; ; step++)); do
      until [ -e ${name}.$step ]; do sleep 0.005; done
      . ./${name}.$step
    done`;
}

function isAlive(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

export function processGate(context: WorkContext & ShellServices): Gate {
  const file = (suffix: string | number): string => path.join(context.cwd, `${context.callId}.${suffix}`);
  let [sent, bytesOwed, toldToExit, hasEnded] = [0, 0, false, false];
  const send = (line: string): void => {
    writeFileSync(file("draft"), line);
    renameSync(file("draft"), file(++sent));
  };
  const output = (chunk: string | Uint8Array): boolean => {
    bytesOwed -= Buffer.byteLength(chunk);
    return context.output(chunk);
  };
  const ended = bash.run({ command: script(context.callId) }, { ...context, output }).finally(() => {
    hasEnded = true;
  });

  return {
    ended,
    write(text) {
      bytesOwed += Buffer.byteLength(text);
      send(`printf %s '${text.replaceAll("'", "'\\''")}'`);
    },
    exit(code) {
      toldToExit = true;
      send(`exit ${code}`);
    },
    throw() {
      throw new Error("a process cannot throw; let it exit, or have it killed");
    },
    isQuiet() {
      if (toldToExit || context.force.aborted) return hasEnded;
      return bytesOwed === 0 && existsSync(file(context.signal.aborted ? "term" : "ready"));
    },
    async gone() {
      const pid = Number(readFileSync(file("pid"), "utf8"));
      await eventually(`process ${pid} has died with its engine`, () => hasEnded && !isAlive(pid));
    },
  };
}
