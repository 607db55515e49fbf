// The library in the test's own process, on a scratch project.
import { onTestFinished } from "vitest";
import * as z from "zod";
import { auditJournal } from "../../engine/audit/replay.ts";
import type { Clock } from "../../engine/base/clock.ts";
import { storedSource } from "../../engine/core/source.ts";
import {
  type CreateOptions,
  defineTool,
  type SessionEvent,
  type ToolContext,
  type ToolDefinition,
} from "../../engine/index.ts";
import { LocalEngine } from "../../engine/session/engine.ts";
import { project, until } from "./project.ts";
import { MODELS, type Script } from "./strict-provider.ts";

type DataByType = { [Event in SessionEvent as Event["type"]]: Event["data"] };

/** Stands still until it is moved, so no deadline passes unless the test says so. */
export class ManualClock implements Clock {
  date = new Date("2030-01-01T23:59:00Z");
  #now = 0;
  readonly #sleepers = new Set<() => void>();

  monotonic = () => this.#now;
  wall = () => this.date;

  after(_: number, wake: () => void) {
    this.#sleepers.add(wake);
    return () => void this.#sleepers.delete(wake);
  }

  advance(ms: number) {
    this.#now += ms;
    const sleepers = [...this.#sleepers];
    this.#sleepers.clear();
    for (const wake of sleepers) wake();
  }
}

export function gate<Value = void>() {
  let open: (value: Value) => void = () => {};
  const opened = new Promise<Value>((resolve) => {
    open = resolve;
  });
  return { open, opened };
}

/** A tool that takes no arguments. */
export function tool(
  name: string,
  execute: (context: ToolContext) => unknown,
  more: Partial<ToolDefinition> = {},
) {
  const input = z.object({});
  return defineTool({ name, description: name, input, execute: (_, context) => execute(context), ...more });
}

/** A tool, "held", that runs until the test ends it. It ignores its signal. */
export function heldTool(more: Partial<ToolDefinition> = {}) {
  const [started, ended] = [gate<ToolContext>(), gate<unknown>()];
  const execute = (context: ToolContext) => {
    started.open(context);
    return ended.opened;
  };
  return { tool: tool("held", execute, more), started: started.opened, end: ended.open };
}

/** The session's clock is manual, and jumps over each announced wait unless `skipsWaits` is false. */
export async function library(script: Script = [], { skipsWaits = true } = {}) {
  const scratch = await project(script);
  const clock = new ManualClock();
  const events: SessionEvent[] = [];
  const listener = (event: SessionEvent) => {
    events.push(event);
    if (skipsWaits && event.type === "provider.retrying")
      setImmediate(() => clock.advance(event.data.wait_ms));
  };
  const data = <Type extends keyof DataByType>(type: Type) =>
    events.filter((event) => event.type === type).map((event) => event.data as DataByType[Type]);

  const engine = new LocalEngine({ home: scratch.home, env: scratch.env, clock, listener });
  onTestFinished(async () => {
    // A test that failed half-way may have left work that only the end of a grace stops.
    const ticking = setInterval(() => clock.advance(1000), 50);
    await engine.close().finally(() => clearInterval(ticking));
  });

  return {
    ...{ ...scratch, engine, clock, events, data },
    requests: scratch.provider.requests,
    create: (options: Partial<CreateOptions> = {}) =>
      engine.createSession({ cwd: scratch.cwd, name: "main", model: MODELS.chat, ...options }),
    seen: (type: keyof DataByType, times = 1) => until(`${type} is seen`, () => data(type).length >= times),
    async audit() {
      const { store, row } = await engine.find("main");
      return auditJournal(storedSource(store, row));
    },
  };
}
