// Reads TAP line by line. YAML blocks are skipped unparsed, since those of vitest are not always YAML.
import { MAX_DEPTH, MAX_TESTS, nameOf, type Report, type TestCase, TOO_DEEP, TOO_MANY } from "./report.ts";

const VERSION = /^TAP version \d+$/;
const PLAN = /^1\.\.(\d+)(?:\s*#.*)?$/;
const POINT = /^(not )?ok(?:\s+(\d+))?(?:\s+-)?(?:\s+(.*))?$/s;
const DIRECTIVE = /(?:^|\s)#\s*(skip\S*|todo\b|time=)/i;
/** As some runners put it after a name. */
const DURATION = / (?:\([\d.]+ ?m?s\)|in \d+ms)$/;

interface Point {
  name: string;
  state: TestCase[1];
  isNumbered: boolean;
  /** Its line ended in "{", and no "}" has come. */
  isOpen: boolean;
  children: Point[];
}

/** The lines of one indent, under one parent. */
interface Level {
  indent: number;
  points: Point[];
  plan: number | null;
  isPlanFirst: boolean;
}

const levelAt = (indent: number): Level => ({ indent, points: [], plan: null, isPlanFirst: false });

function pointOf([, not, number, rest = ""]: RegExpExecArray): Point {
  const directive = DIRECTIVE.exec(rest);
  const name = rest
    .slice(0, directive?.index)
    .replace(DURATION, "")
    .replace(/\\([\\#])/g, "$1");
  const ran = not ? "red" : "green";
  return {
    name: nameOf([name || `test ${number ?? ""}`]),
    state: directive && directive[1] !== "time=" ? "skipped" : ran,
    isNumbered: number !== undefined,
    isOpen: rest.endsWith(" {"),
    children: [],
  };
}

/** Without any "ok" that a test printed, where the plan shows it to be that. */
function pointsOf({ points, plan }: Level): Point[] {
  const numbered = points.filter((point) => point.isNumbered);
  return numbered.length === plan ? numbered : points;
}

/** A parent counts only if it fails and nothing in it does. */
function testsOf(points: Point[], parents: string[]): TestCase[] {
  return points.flatMap(({ name, state, children }): TestCase[] => {
    const path = [...parents, name];
    const inner = testsOf(children, path);
    const failsAlone = state === "red" && inner.every(([, state]) => state !== "red");
    return inner.length === 0 || failsAlone ? [...inner, [nameOf(path), state]] : inner;
  });
}

export class TapReader {
  #report: Report | null = null;
  #top = levelAt(0);
  /** The levels that are open below it, the deepest last. */
  #nested: Level[] = [];
  /** Whether anything but a stray "ok" says that the lines since the last document are TAP. */
  #isTap = false;
  #followsPoint = false;
  #yamlIndent: number | null = null;
  #pointsHeld = 0;

  get isInYaml(): boolean {
    return this.#yamlIndent !== null;
  }

  line(line: string): void {
    const text = line.trim();
    const indent = line.length - line.trimStart().length;
    if (this.#yamlIndent !== null) {
      if (text === "..." && indent === this.#yamlIndent) this.#yamlIndent = null;
      return;
    }
    if (text === "" || text.startsWith("#")) return;
    if (text === "---" && this.#followsPoint && indent > 0 && this.#isTap) this.#yamlIndent = indent;

    const [point, plan] = [POINT.exec(text), PLAN.exec(text)];
    this.#followsPoint = point !== null;
    if (indent === 0) this.#noteStart(VERSION.test(text), plan !== null || point?.[2] === "1");
    if (point) this.#takePoint(indent, pointOf(point));
    if (plan) this.#takePlan(indent, Number(plan[1]));
    if (text === "}") this.#closeBrace(indent);
    if (text.startsWith("Bail out!")) this.#fault("the runner bailed out");
  }

  /** Null if there was no TAP. */
  end(): Report | null {
    this.#endDocument();
    return this.#report;
  }

  #fault(flaw: string): void {
    this.#report ??= { tests: [], flaw };
    this.#report.flaw ??= flaw;
  }

  /** A command may run several suites, each with a document of its own. */
  #noteStart(isVersion: boolean, canStart: boolean): void {
    if (!isVersion && !canStart) return;
    if (isVersion || pointsOf(this.#top).length === this.#top.plan) this.#endDocument();
    this.#isTap = true;
  }

  #levelAt(indent: number): Level {
    const deepest = this.#nested.at(-1) ?? this.#top;
    if (deepest.indent === indent) return deepest;
    const level = levelAt(indent);
    this.#nested.push(level);
    return level;
  }

  /** Closes the levels below this indent, and gives their points. */
  #closeBelow(indent: number): Point[] {
    const closed = this.#nested.filter((level) => level.indent > indent);
    this.#nested.length -= closed.length;
    if (this.#isTap && closed.some((level) => level.plan !== null && level.plan !== pointsOf(level).length))
      this.#fault("a group of TAP results does not match its plan");
    return closed.flatMap(pointsOf);
  }

  #takePoint(indent: number, point: Point): void {
    if (this.#pointsHeld >= 2 * MAX_TESTS || indent > 4 * MAX_DEPTH) {
      if (this.#isTap) this.#fault(indent > 4 * MAX_DEPTH ? TOO_DEEP : TOO_MANY);
      return;
    }
    this.#pointsHeld += 1;
    point.children = this.#closeBelow(indent);
    this.#levelAt(indent).points.push(point);
  }

  #takePlan(indent: number, plan: number): void {
    if (indent > 4 * MAX_DEPTH) return;
    this.#closeBelow(indent);
    const level = this.#levelAt(indent);
    level.plan = plan;
    level.isPlanFirst = level.points.length === 0;
  }

  /** Node prints a parent after its tests, and vitest prints it before them, with braces. */
  #closeBrace(indent: number): void {
    const parent = [this.#top, ...this.#nested].find((level) => level.indent === indent)?.points.at(-1);
    if (!parent?.isOpen) return;
    parent.isOpen = false;
    parent.name = parent.name.replace(/ \{$/, "");
    parent.children = this.#closeBelow(indent);
  }

  #endDocument(): void {
    if (this.#isTap) {
      const { plan, isPlanFirst } = this.#top;
      const points = pointsOf(this.#top);
      if (plan === null) this.#fault("the TAP has no plan");
      if (plan !== points.length) this.#fault(`the TAP plans ${plan} results and has ${points.length}`);
      if (this.isInYaml || (isPlanFirst && points.at(-1)?.isOpen)) this.#fault("the TAP ends inside a block");
      this.#report ??= { tests: [], flaw: null };
      for (const test of testsOf(points, [])) this.#report.tests.push(test);
    }
    [this.#top, this.#nested, this.#isTap] = [levelAt(0), [], false];
  }
}
