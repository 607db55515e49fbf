// Three-valued logic. "unknown" means that the engine cannot tell.
import * as z from "zod";

export const Truth = z.enum(["no", "unknown", "yes"]);
export type Truth = z.infer<typeof Truth>;

export function negate(truth: Truth): Truth {
  if (truth === "unknown") return "unknown";
  return truth === "yes" ? "no" : "yes";
}

export function both(one: Truth, other: Truth): Truth {
  if (one === "no" || other === "no") return "no";
  return one === "yes" && other === "yes" ? "yes" : "unknown";
}

export function either(one: Truth, other: Truth): Truth {
  if (one === "yes" || other === "yes") return "yes";
  return one === "no" && other === "no" ? "no" : "unknown";
}
