// A small world in which a client runs one of the tools, and may stop a job.
import * as z from "zod";
import { NO_OWN_TRUNCATION } from "../../model/output/truncation.ts";
import { liveJobs } from "../../model/session/lookup.ts";
import type { Intent, ToolTraits } from "../../model/session/schema/facts.ts";
import type { Input } from "../../model/session/schema/inputs.ts";
import { machine } from "../law.ts";
import { calls, inItsTurn, inputFor, Move, TOOLS, type World } from "./moves.ts";
import { creationOf, type Opened, played, remembering, type Script, take, UNBORN } from "./stepping.ts";
import { RULES } from "./world.ts";

const ASK: ToolTraits = {
  name: "ask",
  replay: "safe",
  readOnly: true,
  detaches: false,
  truncation: NO_OWN_TRUNCATION,
  byClient: true,
};
const RUN: Intent = { kind: "run", narrowTo: null };

const ClientMove = z.enum([...Move.options, "call_client", "stop_job"]);
type ClientMove = z.infer<typeof ClientMove>;

const ClientScene = z.enum(["with_job", "asked", "crashed", "before_rewind"]);
type ClientScene = z.infer<typeof ClientScene>;

const SCENES: Record<ClientScene, Script<ClientMove>> = {
  with_job: { opening: ["message", "call_unsafe", "alarm"] },
  asked: { opening: ["message", "call_client"] },
  crashed: { opening: ["message", "call_client", "oldest_work_returns", "crash"] },
  before_rewind: { opening: ["message", "call_client", "crash"], target: "call_client" },
};

function inputOf(world: World, move: ClientMove): Input | null {
  // Two that start together, and one that waits behind a write.
  if (move === "call_client")
    return inItsTurn(world, calls(world, ["ask", RUN], ["ask", RUN], ["bash", RUN], ["ask", RUN]));
  if (move !== "stop_job") return inputFor(world, move);
  const [job] = liveJobs(world.session);
  return job === undefined ? null : inItsTurn(world, { type: "stop_job", now: world.now, job });
}

const takeMove = (world: World, move: ClientMove) => take(world, inputOf(world, move));

export function clientOpeningOf(scene: ClientScene): Opened {
  const config = { model: "model", rules: RULES, tools: [...TOOLS, ASK] };
  return played(take(UNBORN, creationOf(config)), SCENES[scene], takeMove);
}

/** Anything may happen. */
export const served = machine({
  setting: ClientScene,
  state: z.custom<World>(),
  event: ClientMove,
  ...remembering(clientOpeningOf, takeMove),
  depth: 3,
});
