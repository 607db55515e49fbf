// Reads TAP line by line. YAML blocks are skipped unparsed, since those of vitest are not always YAML.
// tap-parser does not fit: it ignores every document after the first, takes TAP that a test printed for results,
// and buffers a YAML block without limit.
import {
  joinReports,
  MAX_DEPTH,
  MAX_TESTS,
  REPORT_TOO_DEEP,
  type TestCase,
  type TestReport,
  TOO_MANY_TESTS,
  testName,
} from "./report.ts";

const VERSION = /^TAP version \d+$/;
const PLAN = /^1\.\.(\d+)(?:\s*#.*)?$/;
const POINT = /^(not )?ok(?:\s+(\d+))?(?:\s+-)?(?:\s+(.*))?$/s;
const DIRECTIVE = /(?:^|\s)#\s*(skip\S*|todo\b|time=)/i;
/** As some runners put it after a name. */
const DURATION = / (?:\([\d.]+ ?m?s\)|in \d+ms)$/;

interface Point {
  name: string;
  state: TestCase[1];
  number: number | null;
  /** Its line ended in "{", and no "}" has come. */
  isOpen: boolean;
  children: Point[];
}

/** The lines of one indent, under one parent. */
interface Level {
  indent: number;
  points: Point[];
  /** Those that have a number, and those of them that count up from 1. */
  numbered: Point[];
  sequence: Point[];
  plan: number | null;
  isPlanFirst: boolean;
  hasHeader: boolean;
  /** No result has come since a "Bail out!". */
  hasBailed: boolean;
}

const levelAt = (indent: number): Level => ({
  indent,
  points: [],
  numbered: [],
  sequence: [],
  plan: null,
  isPlanFirst: false,
  hasHeader: false,
  hasBailed: false,
});

function pointOf([, not, number, rest = ""]: RegExpExecArray): Point {
  const directive = DIRECTIVE.exec(rest);
  const name = rest
    .slice(0, directive?.index)
    .replace(DURATION, "")
    .replace(/\\([\\#])/g, "$1");
  const ran = not ? "red" : "green";
  return {
    name: testName([name || `test ${number ?? ""}`]),
    state: directive && directive[1] !== "time=" ? "skipped" : ran,
    number: number === undefined ? null : Number(number),
    isOpen: rest.endsWith(" {"),
    children: [],
  };
}

/** Where a number comes twice in a row it cannot tell which is real, so a red one wins. */
function addPoint(level: Level, point: Point): void {
  const { points, numbered, sequence } = level;
  points.push(point);
  if (point.number === null) return;
  numbered.push(point);
  if (point.number === sequence.length + 1) sequence.push(point);
  else if (point.number === sequence.at(-1)?.number && point.state === "red")
    sequence[point.number - 1] = point;
}

/** Without any "ok" that a test printed, where the plan shows it to be that. */
function pointsOf({ points, numbered, sequence, plan }: Level): Point[] {
  // The count decides first, since Node repeats a number for a file that does not load.
  if (numbered.length === plan) return numbered;
  return sequence.length === plan && plan > 0 ? sequence : points;
}

const isEmpty = ({ points, plan }: Level): boolean => points.length === 0 && plan === null;
const isInBraces = ({ isPlanFirst, points }: Level): boolean => isPlanFirst && points.at(-1)?.isOpen === true;
const isWhole = (level: Level): boolean => pointsOf(level).length === level.plan && !isInBraces(level);

/** Whether a top-level point of this number, or this plan, is what the document needs next. */
function comesNext(top: Level, number: number | null, plan: number | null): boolean {
  const count = top.sequence.length;
  return plan === null ? number === count + 1 : top.plan === null && plan === count && count > 0;
}

/** A parent counts only if it fails and nothing in it does. */
function testsOf(points: Point[], parents: string[]): TestCase[] {
  return points.flatMap(({ name, state, children }): TestCase[] => {
    const path = [...parents, name];
    const inner = testsOf(children, path);
    const failsAlone = state === "red" && inner.every(([, state]) => state !== "red");
    return inner.length === 0 || failsAlone ? [...inner, [testName(path), state]] : inner;
  });
}

export class TapReader {
  #report: TestReport | null = null;
  /** Lines that have no header and are no whole document. Beside a whole report, they are what a test printed. */
  #fragment: TestReport | null = null;
  #hasWholeDocument = false;
  #top = levelAt(0);
  /** The document that a header interrupted. If it continues, a test printed that header. */
  #interrupted: Level | null = null;
  /** The levels that are open below the top, the deepest last. */
  #nested: Level[] = [];
  /** Whether anything but a stray "ok" says that the lines since the last document are TAP. */
  #isTap = false;
  #followsPoint = false;
  #yamlIndent: number | null = null;
  #pointsHeld = 0;

  get isInYaml(): boolean {
    return this.#yamlIndent !== null;
  }

  /** Whether a document has begun and is not whole yet. */
  get isOpen(): boolean {
    return this.#isTap && !isWhole(this.#top);
  }

  line(line: string): void {
    const text = line.trim();
    const indent = line.length - line.trimStart().length;
    if (this.#yamlIndent !== null) {
      if (text === "..." && indent === this.#yamlIndent) this.#yamlIndent = null;
      return;
    }
    if (text === "" || text.startsWith("#")) return;
    if (indent === 0 && VERSION.test(text)) {
      this.#takeHeader();
      return;
    }
    if (text === "---" && this.#followsPoint && indent > 0 && this.#isTap) this.#yamlIndent = indent;

    const [pointMatch, planMatch] = [POINT.exec(text), PLAN.exec(text)];
    const [point, plan] = [pointMatch && pointOf(pointMatch), planMatch && Number(planMatch[1])];
    this.#followsPoint = point !== null;
    if (indent === 0 && (point !== null || plan !== null)) this.#chooseDocument(point?.number ?? null, plan);
    if (point) this.#takePoint(indent, point);
    if (plan !== null) this.#takePlan(indent, plan);
    if (text === "}") this.#closeBrace(indent);
    if (text.startsWith("Bail out!")) this.#top.hasBailed = true;
  }

  /** Null if there was no TAP. `hasOtherReport` is whether the output holds a whole report of another kind. */
  end(hasOtherReport = false): TestReport | null {
    this.#endDocuments();
    const isStray = hasOtherReport || this.#hasWholeDocument;
    return joinReports([this.#report, isStray ? null : this.#fragment]);
  }

  #fault(flaw: string): void {
    this.#report ??= { tests: [], flaw };
    this.#report.flaw ??= flaw;
  }

  #takeHeader(): void {
    if (!this.isOpen) this.#endDocument();
    else if (this.#interrupted === null) this.#interrupted = this.#top;
    else if (!isEmpty(this.#top)) this.#endDocument();
    this.#top = { ...levelAt(0), hasHeader: true };
    this.#isTap = true;
  }

  /** A command may run several suites, each with a document of its own. */
  #chooseDocument(number: number | null, plan: number | null): void {
    const [outer, inner] = [this.#interrupted, this.#top];
    if (outer !== null && comesNext(outer, number, plan)) {
      const outerLeads = isEmpty(inner)
        ? !isEmpty(outer) && (outer.hasHeader || plan !== 1)
        : isWhole(inner) || !comesNext(inner, number, plan);
      if (outerLeads) [this.#top, this.#interrupted] = [outer, null];
    }
    if (plan === null && number !== 1) return;
    if (isWhole(this.#top)) this.#endDocument();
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
      if (this.#isTap) this.#fault(indent > 4 * MAX_DEPTH ? REPORT_TOO_DEEP : TOO_MANY_TESTS);
      return;
    }
    this.#pointsHeld += 1;
    this.#top.hasBailed = false;
    point.children = this.#closeBelow(indent);
    addPoint(this.#levelAt(indent), point);
  }

  #takePlan(indent: number, plan: number): void {
    if (indent > 4 * MAX_DEPTH) return;
    // A document has one plan, so a test printed this one.
    if (indent === 0 && this.#top.isPlanFirst && this.#top.points.length > 0) return;
    this.#closeBelow(indent);
    const level = this.#levelAt(indent);
    level.plan = plan;
    level.isPlanFirst = level.points.length === 0;
  }

  /** Node prints a parent after its tests, and vitest prints it before them, with braces. */
  #closeBrace(indent: number): void {
    if (indent === 0 && this.#interrupted !== null && isInBraces(this.#interrupted) && !isInBraces(this.#top))
      [this.#top, this.#interrupted] = [this.#interrupted, null];
    const parent = [this.#top, ...this.#nested].find((level) => level.indent === indent)?.points.at(-1);
    if (!parent?.isOpen) return;
    parent.isOpen = false;
    parent.name = parent.name.replace(/ \{$/, "");
    parent.children = this.#closeBelow(indent);
  }

  #flawOf(top: Level, points: Point[]): string | null {
    if (top.hasBailed) return "the runner bailed out";
    if (top.plan === null) return "the TAP has no plan";
    if (top.plan !== points.length) return `the TAP plans ${top.plan} results and has ${points.length}`;
    return this.isInYaml || isInBraces(top) ? "the TAP ends inside a block" : null;
  }

  #keep(top: Level): void {
    const points = pointsOf(top);
    const report = { tests: testsOf(points, []), flaw: this.#flawOf(top, points) };
    if (!top.hasHeader && !isWhole(top)) {
      this.#fragment ??= report;
      return;
    }
    this.#hasWholeDocument ||= top.hasHeader && report.flaw === null;
    this.#report ??= { tests: [], flaw: null };
    this.#report.flaw ??= report.flaw;
    for (const test of report.tests) this.#report.tests.push(test);
  }

  #endDocument(): void {
    // A header with nothing under it reports nothing, whoever printed it.
    const hasContent = !isEmpty(this.#top) || this.#nested.length > 0;
    if (this.#top.hasBailed || (this.#isTap && hasContent)) this.#keep(this.#top);
    [this.#top, this.#nested, this.#isTap] = [levelAt(0), [], false];
  }

  #endDocuments(): void {
    if (this.#interrupted !== null && !isEmpty(this.#interrupted)) this.#keep(this.#interrupted);
    this.#endDocument();
  }
}
