/** The mutants that no law can tell from the rule, each with the reason. */
export const EQUIVALENT: Record<string, string> = {};
