import { pushOnlyTested } from "lawful/policies";

export const tested = pushOnlyTested("node --test");
