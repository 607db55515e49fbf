// Reads one JUnit XML document as it streams. The parser expands no entity that a document declares.
import { SaxesParser, type SaxesTagPlain } from "saxes";
import {
  MAX_DEPTH,
  MAX_TESTS,
  REPORT_TOO_DEEP,
  type TestCase,
  type TestReport,
  TOO_MANY_TESTS,
  testName,
} from "./report.ts";

const MAX_LENGTH = 64 * 1024 * 1024;
const ROOTS = ["testsuites", "testsuite"];

/** Runners copy control characters from a test's output into the report, and XML forbids those. */
const HARMLESS = /disallowed character\.|malformed character entity/;

/** Node gives every test this class, and the names of its suites only as elements. */
const NO_CLASS = "test";

export class JunitReader {
  /** Whether it takes no more text. */
  isDone = false;
  readonly #parser = new SaxesParser();
  readonly #open: SaxesTagPlain[] = [];
  readonly #tests: TestCase[] = [];
  /** What the elements in the current test case have said of it. */
  readonly #marks = new Set<string>();
  #flaw: string | null = null;
  #isForeign = false;
  #length = 0;

  constructor() {
    this.#parser.on("opentag", (tag) => this.isDone || this.#enter(tag));
    this.#parser.on("closetag", (tag) => this.isDone || this.#leave(tag));
    this.#parser.on("error", ({ message }) => {
      if (!HARMLESS.test(message)) this.#giveUp(`the XML is not well formed (${testName([message])})`);
    });
  }

  write(text: string): void {
    this.#length += text.length;
    if (this.#length > MAX_LENGTH) this.#giveUp("the XML is over 64 MiB");
    else this.#parser.write(text);
  }

  /** Null if it was some other XML. */
  end(): TestReport | null {
    this.#giveUp("the XML is cut short");
    return this.#isForeign ? null : { tests: this.#tests, flaw: this.#flaw };
  }

  #giveUp(flaw: string): void {
    if (!this.isDone) this.#flaw = flaw;
    this.isDone = true;
  }

  #enter(tag: SaxesTagPlain): void {
    const parent = this.#open.at(-1);
    if (parent === undefined && !ROOTS.includes(tag.name)) [this.#isForeign, this.isDone] = [true, true];
    if (this.#open.push(tag) > MAX_DEPTH) this.#giveUp(REPORT_TOO_DEEP);
    if (tag.name === "testcase") this.#marks.clear();
    if (parent?.name !== "testcase") return;
    if (tag.name === "failure" || tag.name === "error") this.#marks.add("red");
    if (tag.name === "skipped") this.#marks.add(tag.attributes.type === "todo" ? "todo" : "skipped");
  }

  #leave({ name, attributes }: SaxesTagPlain): void {
    this.#open.pop();
    if (name === "testcase") this.#take(attributes);
    if (this.#open.length === 0) this.isDone = true;
  }

  #state(): TestCase[1] {
    if (this.#marks.has("red") && !this.#marks.has("todo")) return "red";
    return this.#marks.size > 0 ? "skipped" : "green";
  }

  #take({ name = "", classname }: Record<string, string>): void {
    const suites = this.#open
      .filter((tag) => tag.name === "testsuite")
      .map((tag) => tag.attributes.name ?? "");
    const parents = classname === undefined || classname === NO_CLASS ? suites : [classname];
    // A file that does not load is named as its own class. So is test_x in test_x.py, but that name has no dot.
    const path = name === classname && name.includes(".") ? [name] : [...parents, name];
    if (this.#tests.length < MAX_TESTS) this.#tests.push([testName(path), this.#state()]);
    else this.#giveUp(TOO_MANY_TESTS);
  }
}
