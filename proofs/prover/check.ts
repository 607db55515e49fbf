import { checkInvariant } from "./check-invariant.ts";
import { checkLaw } from "./check-law.ts";
import { RanTooLong } from "./concrete/running.ts";
import { UnusableSchema } from "./domain.ts";
import { atDeclaration, type Subject } from "./subjects.ts";
import { TooLargeToShow } from "./symbolic/inputs.ts";
import type { Outcome } from "./verdict.ts";

export async function check(subject: Subject): Promise<Outcome> {
  const { law } = subject;
  try {
    return await (law.kind === "lawful.law"
      ? checkLaw({ ...subject, law })
      : checkInvariant({ ...subject, law }));
  } catch (error) {
    if (!(error instanceof UnusableSchema || error instanceof RanTooLong || error instanceof TooLargeToShow))
      throw error;
    return { verdict: "unknown", reason: atDeclaration(subject, error.message), enumerated: 0, samples: 0 };
  }
}
