import { eventually, sessionLaw } from "lawful/laws";

export const replies_come_first = sessionLaw({
  says: "no call ends before the model has replied",
  start: false,
  holds: (replied, event) => replied || event.type !== "tool.completed",
  track: (replied, event) => replied || event.type === "output.message.completed",
});

export const no_job_is_lost = sessionLaw({
  says: "no job is ever lost",
  holds: (_, { type, data }) => type !== "job.ended" || data.status !== "lost",
});

export const calls_end = eventually({
  says: "a call that starts, ends",
  whenever: ({ type, data }) => type === "tool.started" && data.tool_call.id,
  follows: ({ type, data }, id) => type === "tool.completed" && data.tool_call_id === id,
});
