// Finds the branches of model/session/, and marks its source so that each notes when it runs.
import path from "node:path";
import type * as Ts from "typescript";
import { readSource } from "../prover/source/program.ts";
import { ts } from "../prover/source/ts.ts";
import { sourceFilesIn } from "../prover/subjects.ts";
import { REACHED } from "./bundle.ts";

export interface Branch {
  /** Its file, from model/session/, and its code. It stays the same when lines move. */
  name: string;
  line: number;
  /** The index of the branch that it lies in, which must have run if it has. */
  inside: number | undefined;
}

const SHORT_CIRCUITS = [
  ts.SyntaxKind.AmpersandAmpersandToken,
  ts.SyntaxKind.BarBarToken,
  ts.SyntaxKind.QuestionQuestionToken,
];

/** A branch that only throws guards against what must never happen, so no world may reach it. */
function onlyThrows(node: Ts.Statement): boolean {
  return ts.isThrowStatement(node) || (ts.isBlock(node) && node.statements.every(ts.isThrowStatement));
}

function mark(file: string, text: string, branches: Branch[]): string {
  const source = ts.createSourceFile(file, text, ts.ScriptTarget.Latest, true);
  const insertions: [at: number, text: string][] = [];
  const wordsOf = (node: Ts.Node): string => node.getText().replace(/\s+/g, " ").slice(0, 80);
  const add = (node: Ts.Node, words: string, inside: number | undefined): number => {
    const { line } = source.getLineAndCharacterOfPosition(node.getStart());
    return branches.push({ name: `${file}: ${words}`, line: line + 1, inside }) - 1;
  };
  const note = (branch: number): string => `${REACHED}[${branch}] = 1`;
  const around = (node: Ts.Node, before: string, after: string, inside: number | undefined): void => {
    insertions.push([node.getStart(), before]);
    visit(node, inside);
    insertions.push([node.end, after]);
  };
  const fork = (
    test: Ts.Expression,
    yes: Ts.Node,
    no: Ts.Node | undefined,
    inside: number | undefined,
  ): void => {
    const guards = ts.isStatement(yes) && onlyThrows(yes);
    const ifFalse = add(test, `${wordsOf(test)} is false`, inside);
    const ifTrue = guards ? ifFalse : add(test, `${wordsOf(test)} is true`, inside);
    around(test, "((", `) ? (${note(ifTrue)}, true) : (${note(ifFalse)}, false))`, inside);
    if (!guards) visit(yes, ifTrue);
    if (no) visit(no, ifFalse);
  };

  function visit(node: Ts.Node, inside: number | undefined): void {
    if (ts.isIfStatement(node)) fork(node.expression, node.thenStatement, node.elseStatement, inside);
    else if (ts.isConditionalExpression(node)) fork(node.condition, node.whenTrue, node.whenFalse, inside);
    else if (ts.isBinaryExpression(node) && SHORT_CIRCUITS.includes(node.operatorToken.kind)) {
      visit(node.left, inside);
      const branch = add(node.right, `the right side of ${wordsOf(node)}`, inside);
      around(node.right, `(${note(branch)}, `, ")", branch);
    } else if (ts.isCaseOrDefaultClause(node) && node.statements[0]) {
      const branch = add(
        node,
        ts.isCaseClause(node) ? `case ${wordsOf(node.expression)}` : "default",
        inside,
      );
      insertions.push([node.statements[0].getStart(), `${note(branch)}; `]);
      for (const statement of node.statements) visit(statement, branch);
    } else if (ts.isFunctionLike(node) && "body" in node && node.body) {
      const branch = add(node, node.name ? `${wordsOf(node.name)}()` : wordsOf(node), inside);
      if (!ts.isBlock(node.body)) around(node.body, `(${note(branch)}, `, ")", branch);
      else {
        insertions.push([node.body.getStart() + 1, ` ${note(branch)};`]);
        visit(node.body, branch);
      }
    } else ts.forEachChild(node, (child) => visit(child, inside));
  }
  visit(source, undefined);

  // The visit goes from left to right, so the insertions are in order.
  const pieces = insertions.map(
    ([at, inserted], index) => text.slice(insertions[index - 1]?.[0] ?? 0, at) + inserted,
  );
  return pieces.join("") + text.slice(insertions.at(-1)?.[0] ?? 0);
}

/** `texts` has the marked files by their paths, and the other files of `replaced`. */
export function markedSession(
  root: string,
  replaced: ReadonlyMap<string, string> = new Map(),
): { branches: Branch[]; texts: Map<string, string> } {
  const folder = path.join(root, "model/session");
  const branches: Branch[] = [];
  const texts = new Map(replaced);
  for (const name of sourceFilesIn(folder).filter((file) => !file.startsWith(`schema${path.sep}`))) {
    const file = path.join(folder, name);
    texts.set(file, mark(name, replaced.get(file) ?? readSource(file), branches));
  }
  return { branches, texts };
}
