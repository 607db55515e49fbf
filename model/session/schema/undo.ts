// An undo takes files back to an earlier event. It leaves the conversation as it is.
import * as z from "zod";
import { Count } from "../../common/count.ts";
import { UndoFacts, UndoStep } from "../../workspace/undo.ts";
import { TextRef } from "./facts.ts";
import type { Topic } from "./topic.ts";

/** The most paths that the model is told of by name. */
export const MAX_PATHS_TOLD = 50;

/** `paths` is a JSON list of all that the session has changed since the event `to`. */
const request = { to: Count, forced: z.boolean(), paths: TextRef };

/** A JSON list of `{path, error}`, for the steps that could not be carried out. */
const outcome = { failures: TextRef };

export const UNDO_TOPIC = {
  rules: {
    undo: [
      "workspace",
      "Decides, path by path, what an undo puts back, and stops it if someone else's work is there.",
    ],
  },
  inputs: {
    /** It follows a checkpoint, and has facts for each path. */
    undo: { ...request, facts: z.array(UndoFacts) },
    undone: outcome,
  },
  events: {
    /** With "busy", a turn or a job was running, and there are no steps. */
    "undo.refused": { ...request, cause: z.enum(["conflict", "busy"]), steps: z.array(UndoStep) },
    "undo.started": { ...request, steps: z.array(UndoStep), mailed: z.boolean() },
    "undo.completed": outcome,
  },
} satisfies Topic;
