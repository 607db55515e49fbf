import * as z from "zod";
import {
  type Atom,
  command,
  implies,
  programsNamed,
  reads,
  tool,
  writes,
} from "../../model/policies/atoms.ts";
import { law, same } from "../law.ts";

const isSo = (): boolean => true;

/** Each with the calls that it matches, out of some that tell them all apart. Those of bash are in capitals. */
const ATOMS: [Atom, string][] = [
  [command("git"), "PUSH FORCE PULL"],
  [command("git push"), "PUSH FORCE"],
  [command("git push", isSo), "FORCE"],
  [command(["git push", "npm"]), "PUSH FORCE NPM"],
  [tool("*"), "PUSH FORCE PULL NPM LS bas batch hub/a hub/b /a r:a/b r:a/c r:a/cd r:ab r:c w:a/b"],
  [tool("ba*"), "PUSH FORCE PULL NPM LS bas batch"],
  [tool("bash"), "PUSH FORCE PULL NPM LS"],
  [tool("bas"), "bas"],
  [tool("bat*"), "batch"],
  [tool("hub/*"), "hub/a hub/b"],
  [tool("hub/a"), "hub/a"],
  [tool("/*"), "/a"],
  [reads("a/**"), "r:a/b r:a/c r:a/cd"],
  [reads(["a/**", "!a/c"]), "r:a/b r:a/cd"],
  [reads(["a/b", "!a/c", "c"]), "r:a/b r:c"],
  [reads("a/c"), "r:a/c"],
  [reads("a/cd"), "r:a/cd"],
  [reads("ab"), "r:ab"],
  [reads("a/../c"), "r:c"],
  [writes("a/**"), "w:a/b"],
];

const callsOf = (index: number): string[] => ATOMS[index]?.[1].split(" ") ?? [];

const AtomIndex = z.int().min(0).max(19);

export const implied_match_holds = law({
  says: "the checker takes one match to imply another only if each call of the first is one of the second, and it sees that wherever the second has no exceptions",
  forAll: { narrow: AtomIndex, wide: AtomIndex },
  holds({ narrow, wide }) {
    const [one, other] = [ATOMS[narrow]?.[0] as Atom, ATOMS[wide]?.[0] as Atom];
    const isWithin = callsOf(narrow).every((call) => callsOf(wide).includes(call));
    return implies(one, other) ? isWithin : !isWithin || (narrow !== wide && other.label.includes("!"));
  },
});

const MAKERS = { command, tool, reads, writes };
const Maker = z.enum(["command", "tool", "reads", "writes"]);

function refusalOf(make: () => unknown): string | null {
  try {
    make();
    return null;
  } catch (error) {
    return error instanceof TypeError ? error.message : "";
  }
}

const ILL_FORMED: Record<keyof typeof MAKERS, unknown[][]> = {
  command: [[" "], [[]], [["a", 1]], ["a | b"], ["A=1 a"], ["A'B'=1 a"], ["'a"], ["a", "b"]],
  tool: [[""], [["a"]], ["a b"], ["*a"], ["a", "b"]],
  reads: [[""], [[]], [["a", ""]], ["!a"]],
  writes: [[1], [["!a", "!b"]]],
};

export const ill_formed_match_is_refused = law({
  says: "a match that could never hold, or not as it is written, is refused with the name of its function, and any example in the refusal is a valid match",
  forAll: { name: Maker },
  holds: ({ name }) =>
    ILL_FORMED[name].every((given) => {
      const make = MAKERS[name] as (...given: unknown[]) => Atom;
      const refusal = refusalOf(() => make(...given));
      const [, example] = /as in \w+\((.*)\)$/.exec(refusal ?? "") ?? [];
      return (
        new RegExp(`${name}\\(.*[a-z.)]$`).test(refusal ?? "") &&
        (!example || !refusalOf(() => make(JSON.parse(example))))
      );
    }),
});

export const match_asks_what_was_written = law({
  says: "a match keeps its words as they were written, a quoted one literally, and a command gets a shim for each program that it names in full",
  restates: true,
  forAll: { name: Maker },
  holds({ name }) {
    const { kind, op, label, data } = MAKERS[name]("a");
    const quoted = command(["/bin/z 'a | b' c\"$\"d", "y* x", "b", "'-w' v"], isSo);
    const patterns = [["/bin/z", "a | b", "c$d"], ["y*", "x"], ["b"], ["-w", "v"]];
    return (
      same([kind, op, label, data.type], ["lawful.match", "atom", `${name}("a")`, name]) &&
      same(quoted.data, { type: "command", patterns }) &&
      quoted.test === isSo &&
      quoted.label.endsWith('"], isSo)') &&
      tool("a", [() => true][0]).label === 'tool("a", …)' &&
      same(programsNamed([quoted, MAKERS[name]("b")]), ["-w", "b", "z"])
    );
  },
});
