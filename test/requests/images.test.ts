import { crc32, deflateSync } from "node:zlib";
import { expect, test } from "vitest";
import { library } from "../support/library.ts";
import { call, MODELS, say, together } from "../support/strict-provider.ts";

/** A black picture of one bit a pixel. */
function png(width: number, height: number) {
  const number = (value: number) => Buffer.from(value.toString(16).padStart(8, "0"), "hex");
  const chunk = (type: string, data: Buffer) => {
    const body = Buffer.concat([Buffer.from(type), data]);
    return Buffer.concat([number(data.length), body, number(crc32(body))]);
  };
  return Buffer.concat([
    Buffer.from("89504e470d0a1a0a", "hex"),
    chunk("IHDR", Buffer.concat([number(width), number(height), Buffer.from([1, 0, 0, 0, 0])])),
    chunk("IDAT", deflateSync(Buffer.alloc((1 + Math.ceil(width / 8)) * height))),
    chunk("IEND", Buffer.alloc(0)),
  ]);
}

const read = (path: string) => call("read_file", { path });
const imagesIn = ({ steps }) => JSON.stringify(steps).match(/<data:image[^>]*>/g) ?? [];

test.each(Object.entries(MODELS))(
  "in the %s format an image is a block, and a 9,000-pixel one is scaled",
  async (_, model) => {
    const it = await library([
      together(read("small.png"), read("wide.png")),
      read("small.png"),
      say("Seen."),
      say("Again."),
    ]);
    it.write("small.png", png(3, 2));
    it.write("wide.png", png(9000, 2));
    const session = await it.create({ model });
    await session.run("look");
    await session.run("once more");
    const block = `<data:image/png;base64,${png(3, 2).toString("base64")}>`;
    const [scaled] = it
      .data("tool.completed")
      .flatMap(({ images = [] }) => images.filter(({ width }) => width === 8000));
    const both = [block, `<data:image/png;base64,${scaled?.base64}>`];
    expect(it.requests.map(imagesIn)).toEqual([[], both, [...both, block], [...both, block]]);
    expect(it.results()[1]).toMatch(/9,?000/);
    expect(await it.audit()).toMatchObject({ findings: [], requests_rebuilt: 4 });
  },
);

test("mail that follows an image joins its message, since chat templates refuse two in a row", async () => {
  const it = await library([read("a.png"), say("Seen.")]);
  it.write("a.png", png(1, 1));
  const session = await it.create({ settings: { maxRounds: 1 } });
  await session.run("look");
  await session.run("and then");
  expect(it.requests[1].userTexts.at(-1)).toMatch(/^<data:image.*not from the user\.\]\n\nand then$/s);
});

test("a conversation holds 20 images, and a session with images off sends none", async () => {
  const it = await library([together(...Array(22).fill(read("a.png"))), say("Seen."), say("Blind.")]);
  it.write("a.png", png(1, 1));
  const session = await it.create();
  await session.run("look");
  expect(imagesIn(it.requests[1])).toHaveLength(20);
  expect(it.results().filter((text) => text.includes("could not be shown"))).toHaveLength(2);

  await session.close();
  await (await it.engine.openSession("main", { settings: { images: false } })).run("again");
  expect(imagesIn(it.requests[2])).toEqual([]);
  expect(await it.audit()).toMatchObject({ findings: [], requests_rebuilt: 3 });
});
