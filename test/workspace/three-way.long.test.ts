// Random trees on a real disk, against a three-way merge of plain objects that knows nothing of the rule.
import fc from "fast-check";
import { expect, test } from "vitest";
import { type Node, read, spawned, type Tree, write } from "./trees.ts";

type Slot = Node | undefined;

const NAMES = ["a", "a.b", "b"];
const isTree = (slot: Slot): slot is Tree => typeof slot === "object";
const inside = (slot: Slot, name: string): Slot => (isTree(slot) ? slot[name] : undefined);
const kindOf = (slot: Slot) => (isTree(slot) ? "(folder)" : slot);
const isEmpty = (tree: Tree) => Object.keys(tree).length === 0;

function treeOf(slotAt: (name: string) => Slot): Tree {
  return Object.fromEntries(
    NAMES.map((name) => [name, slotAt(name)]).filter(([, slot]) => slot !== undefined),
  );
}

/** What the subagent made or changed, with the folders that lead to it. */
function novel(base: Slot, child: Slot): Slot {
  if (!isTree(child)) return child === base ? undefined : child;
  const within = treeOf((name) => novel(inside(base, name), child[name]));
  return isTree(base) && isEmpty(within) ? undefined : within;
}

/** Three files of one line: the executable bit and the line are each merged by themselves. */
function combine(slots: Slot[]): Slot {
  const files = slots.map((slot) => typeof slot === "string" && /^(\+x |)(\w+)$/.exec(slot));
  if (!files.every(Boolean)) return undefined;
  const parts = [1, 2].map((at) => {
    const [base, parent, child] = files.map((file) => file[at]);
    return child === base || child === parent ? parent : parent === base ? child : undefined;
  });
  return parts.includes(undefined) ? undefined : parts.join("");
}

function merge(base: Slot, parent: Slot, child: Slot): { kept: Slot; aside?: Slot } {
  const conflict = { kept: parent, aside: novel(base, child) };
  const below = (name: string) => merge(inside(base, name), inside(parent, name), inside(child, name));
  const keptBelow = () => treeOf((name) => below(name).kept);
  if (isTree(child)) {
    if (typeof parent === "string" && parent !== base) return conflict;
    const [kept, aside] = [keptBelow(), treeOf((name) => below(name).aside)];
    const staysRemoved = isTree(base) && parent === undefined && isEmpty(kept);
    return { kept: staysRemoved ? undefined : kept, aside: isEmpty(aside) ? undefined : aside };
  }
  if (isTree(base) && typeof parent !== "string")
    return isEmpty(keptBelow()) ? { kept: child } : { kept: keptBelow(), aside: child };
  if (child === base || child === parent) return { kept: parent };
  if (kindOf(parent) === kindOf(base)) return { kept: child };
  const combined = combine([base, parent, child]);
  return combined === undefined ? conflict : { kept: combined };
}

const leaf = fc.constantFrom<Slot>(undefined, "one", "two", "+x one", "->a", "->../b");
const folderOf = (slotAt: (name: string) => fc.Arbitrary<Slot>) =>
  fc.tuple(...NAMES.map(slotAt)).map((slots) => treeOf((name) => slots[NAMES.indexOf(name)]));
const anySlot = (depth: number): fc.Arbitrary<Slot> =>
  depth === 0
    ? fc.oneof(leaf, fc.constant({}))
    : fc.oneof(
        leaf,
        folderOf(() => anySlot(depth - 1)),
      );

function edited(slot: Slot, depth: number): fc.Arbitrary<Slot> {
  const similar =
    isTree(slot) && depth > 0 ? folderOf((name) => edited(slot[name], depth - 1)) : fc.constant(slot);
  return fc.oneof(similar, anySlot(depth));
}

/** Leaves alone what is the same, as an editor would. */
function rewrite(folder: string, from: Tree, to: Tree): void {
  for (const name of NAMES) {
    const [before, after] = [from[name], to[name]];
    if (isTree(before) && isTree(after)) rewrite(`${folder}/${name}`, before, after);
    else if (before !== after) write(folder, { [name]: after ?? null });
  }
}

test("a merge is the three-way merge of the trees, and a second one changes nothing", async () => {
  const histories = folderOf(() => anySlot(2)).chain((base) => {
    const side = folderOf((name) => edited(base[name], 2));
    return fc.tuple(fc.constant(base), side, side);
  });
  const conflictsOf = (steps: object) => Object.entries(steps).filter(([, step]) => step === "conflict");
  await fc.assert(
    fc.asyncProperty(histories, async ([base, parent, child]) => {
      const { source, work, back, conflicts } = await spawned(base);
      rewrite(source, base, parent);
      rewrite(work, base, child);
      const { kept, aside = {} } = merge(base, parent, child);

      const first = await back();
      expect([read(source), conflicts()]).toEqual([kept, aside]);
      expect(conflictsOf(await back())).toEqual(conflictsOf(first));
      expect([read(source), conflicts()]).toEqual([kept, aside]);
    }),
    { numRuns: 100 },
  );
});
