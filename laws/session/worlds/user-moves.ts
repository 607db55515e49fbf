// What a user, another session or the machine can do to a session.
import { MAX_MAIL } from "../../../model/calls/mail.ts";
import { usedOf } from "../../../model/limits/budget.ts";
import { liveJobs } from "../../../model/session/lookup.ts";
import { rewindTargetAt } from "../../../model/session/rewind-target.ts";
import type { SharedBudget } from "../../../model/session/schema/budgets.ts";
import type { Config } from "../../../model/session/schema/config.ts";
import type { Image } from "../../../model/session/schema/facts.ts";
import type { InputOf, SetupAndConfig } from "../../../model/session/schema/inputs.ts";
import { isOpen } from "../../../model/turn/turn.ts";
import { DENIED, isBelowJobBound } from "./provider-moves.ts";
import { type Choice, fixedId, freshId, type MoveKind, TEXT, type World, type WorldState } from "./state.ts";
import { IMAGE, isBelowMailBound } from "./work-moves.ts";

export function setupOf(config: Config): SetupAndConfig {
  return { setup: { model: config.model, cwd: "/", system: TEXT, tools: TEXT, settings: TEXT }, config };
}

function always(says: string, input: Choice): MoveKind {
  return { says, choices: () => [input] };
}

function messaging(says: string, startsTurn: boolean, images?: Image[]): MoveKind {
  return {
    says,
    choices(state, world) {
      if (!isBelowMailBound(state, world)) return [];
      const message = { id: freshId(state, "message"), text: TEXT, ...(images && { images }) };
      return [{ type: "message", message, turnId: startsTurn ? freshId(state, "turn", 1) : null }];
    },
  };
}

function otherConfigs({ session }: WorldState, world: World): Config[] {
  return [world.config, ...(world.otherConfigs ?? [])].filter((config) => config !== session.config);
}

/** A session is set up anew only by a new owner, when nothing runs. */
function mayReconfigure({ session }: WorldState): boolean {
  return !isOpen(session.phase) && liveJobs(session).length === 0;
}

/** A fork starts from the state after the record that holds its target. */
function forkOf(state: WorldState, latest: SetupAndConfig | null): Omit<InputOf<"fork">, "now"> {
  const { session, target } = state;
  const { past } = target && state.isAtTarget ? target : rewindTargetAt(session, [], session.sequence);
  return { type: "fork", name: null, from: fixedId("session", 1), past, latest };
}

/** `change` gives null for a budget that it leaves alone. */
function funding(says: string, change: (budget: SharedBudget) => Partial<SharedBudget> | null): MoveKind {
  return {
    says,
    choices({ funds }) {
      if (!funds?.budgets.some((budget) => change(budget) !== null)) return [];
      const budgets = funds.budgets.map((budget) => ({ ...budget, ...change(budget) }));
      return [{ type: "unseen", change: { funds: { ...funds, budgets } } }];
    },
  };
}

export const USER_MOVES = {
  message: messaging("The user sends a message", true),
  message_with_image: messaging("The user sends a message with an image", true, [IMAGE]),
  note: messaging("The user leaves a message without starting a turn", false),
  resume: {
    says: "The user resumes",
    choices: (state) => [{ type: "resume", turnId: freshId(state, "turn") }],
  },
  command: {
    says: "The user runs a command",
    choices: (state, world) =>
      isBelowJobBound(state, world) && isBelowMailBound(state, world)
        ? [{ type: "command", job: freshId(state, "job"), arguments: TEXT }]
        : [],
  },
  stop_job: {
    says: "The user stops a job",
    choices: ({ session }) => Object.keys(session.jobs).map((job) => ({ type: "stop_job", job })),
  },
  cancel: always("The user cancels", { type: "cancel" }),
  close: always("The user closes the session", { type: "close" }),
  // All that the rules learn of a crash is that a new owner has come.
  crash: always("The engine crashes, and the session is opened again", { type: "open", rerunsJobs: true }),
  crash_under_rules_3: always("The engine crashes, and a release that reruns no jobs opens the session", {
    type: "open",
  }),
  reconfigure: {
    says: "The session is opened with other settings",
    choices: (state, world) =>
      mayReconfigure(state)
        ? otherConfigs(state, world).map((config) => ({ type: "configure", ...setupOf(config) }))
        : [],
  },
  configure_with_note: {
    says: "The session is opened with settings of which the model must be told",
    choices(state, world) {
      const { config } = state.session;
      if (!mayReconfigure(state) || !isBelowMailBound(state, world) || config === null) return [];
      return [{ type: "configure", ...setupOf(config), added: { note: TEXT, memory: {} } }];
    },
  },
  deny_held_call: {
    says: "The session is opened with settings that deny a command which a crash held back",
    choices(state) {
      const { calls, config } = state.session;
      const held = Object.keys(calls).findLast((id) => calls[id]?.name === "bash");
      if (!mayReconfigure(state) || held === undefined || config === null) return [];
      return [{ type: "configure", ...setupOf(config), intents: { [held]: DENIED } }];
    },
  },
  // As in the engine, an open turn is halted first, and one rewind waits for another.
  rewind: {
    says: "The user rewinds",
    choices({ session, target }) {
      if (target === undefined || session.rewinding !== null) return [];
      return [isOpen(session.phase) ? { type: "halt" } : { type: "rewind", past: target.past }];
    },
  },
  fork: { says: "The user forks, and continues in the fork", choices: (state) => [forkOf(state, null)] },
  fork_with_later_settings: {
    says: "The user forks under later settings, and continues in the fork",
    choices: (state, world) => otherConfigs(state, world).map((config) => forkOf(state, setupOf(config))),
  },
  fork_with_full_mail: {
    says: "The user forks a session whose mail is full",
    choices(state) {
      const fork = forkOf(state, null);
      const mail = Array.from({ length: MAX_MAIL }, (_, age) => [fork.past.to - age, { kind: "reminder" }]);
      const conversation = { ...fork.past.conversation, mail: Object.fromEntries(mail) };
      return [{ ...fork, past: { ...fork.past, conversation } }];
    },
  },
  leave: {
    says: "The user leaves for a fork",
    choices: ({ session, target }) =>
      target === undefined || session.rewinding !== null
        ? []
        : [{ type: "leave", fork: fixedId("session", 2), committedThrough: target.past.committedThrough }],
  },
  another_session_spends: funding("Another session spends from the shared budget", (budget) =>
    budget.subject === "user" && usedOf(budget) < budget.limit
      ? { spent: budget.spent + budget.limit / 2 }
      : null,
  ),
  top_up: funding("The budgets are topped up", (budget) =>
    usedOf(budget) > 0 ? { toppedUp: budget.spent } : null,
  ),
} satisfies Record<string, MoveKind>;
