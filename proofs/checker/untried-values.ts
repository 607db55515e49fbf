// A law about a tool or an exit code that no world tries would hold only because its subject never comes up.
// This reads the law's own functions. It does not follow them into the helpers that they call.
import type * as Ts from "typescript";
import { TOOLS } from "../../laws/session/worlds/configs.ts";
import { ts } from "../prover/source/ts.ts";
import { lawFunctions } from "./outer-state.ts";

const TOOL_NAMES = TOOLS.map(({ name }) => name);
const EXIT_CODES = ["0", "1"];

/** The values that the worlds give to each of these fields. */
const TRIED = new Map([
  ["name", TOOL_NAMES],
  ["tool_name", TOOL_NAMES],
  ["exit_code", EXIT_CODES],
]);

/** The expressions that this node compares with each other, if it is a comparison. */
function comparedIn(node: Ts.Node): readonly Ts.Expression[] {
  if (ts.isBinaryExpression(node))
    return /^[=!]==?$/.test(ts.tokenToString(node.operatorToken.kind) ?? "") ? [node.left, node.right] : [];
  if (ts.isSwitchStatement(node))
    return [node.expression, ...node.caseBlock.clauses.filter(ts.isCaseClause).map((it) => it.expression)];
  if (!ts.isCallExpression(node) || !ts.isPropertyAccessExpression(node.expression)) return [];
  const { name, expression: list } = node.expression;
  return name.text === "includes" && ts.isArrayLiteralExpression(list)
    ? [...node.arguments, ...list.elements]
    : [];
}

function fieldOf(node: Ts.Expression): string {
  if (ts.isPropertyAccessExpression(node)) return node.name.text;
  return ts.isIdentifier(node) ? node.text : "";
}

function untriedIn(node: Ts.Node): string | undefined {
  const compared = comparedIn(node);
  const field = compared.map(fieldOf).find((name) => TRIED.has(name));
  const tried = TRIED.get(field ?? "");
  const value = tried && compared.filter(ts.isLiteralExpression).find(({ text }) => !tried.includes(text));
  if (!value) return ts.forEachChild(node, untriedIn);
  return `it compares ${field} with ${value.text}, and the model tries only ${tried.join(", ")}. Use one of those, or check it with replay --laws`;
}

/** Why the law can have no verdict, or null. */
export function untriedValueIn(law: object): string | null {
  return (
    lawFunctions(law)
      .map(([, code]) => untriedIn(code))
      .find(Boolean) ?? null
  );
}
