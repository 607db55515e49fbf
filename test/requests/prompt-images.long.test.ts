import { createHash } from "node:crypto";
import sharp from "sharp";
import { expect, test } from "vitest";
import { imageFits } from "../../model/output/image.ts";
import { serving } from "../server/api-client.ts";
import { library } from "../support/library.ts";
import { call, MODELS, say } from "../support/strict-provider.ts";

const plain = (width: number, height: number) =>
  sharp({ create: { width, height, channels: 3, background: "red" } });
const small = await plain(3, 2).png().toBuffer();
const imagesIn = (raw = "") => raw.split(small.toString("base64")).length - 1;

test.each(Object.entries(MODELS))(
  "%s gets the images of prompts and of waiting messages",
  async (_, model) => {
    const it = await library([say("One."), say("Two.")]);
    it.write("shot.png", small);
    const session = await it.create({ model });
    await session.run("look", { images: [it.at("shot.png"), small] });
    await session.send("no image");
    await it.engine.send("main", "from the inbox", { images: [small] });
    await session.run("and this", { images: [small] });
    expect(it.requests.map(({ raw }) => imagesIn(raw))).toEqual([2, 4]);
    expect((await it.audit()).findings).toEqual([]);
  },
);

test("images that are too wide or too heavy are scaled, in a prompt and in a result", async () => {
  const noise = createHash("shake256", { outputLength: 1200 * 1200 * 3 }).digest();
  const heavy = await sharp(noise, { raw: { width: 1200, height: 1200, channels: 3 } })
    .png()
    .toBuffer();
  const sideways = await plain(9000, 90).withMetadata({ orientation: 6 }).jpeg().toBuffer();
  const it = await library([call("read_file", { path: "wide.png" }), say("Done.")]);
  it.write("wide.png", await plain(10_000, 100).png().toBuffer());
  await (await it.create()).run("look", { images: [heavy, sideways] });
  const sent = it.data("input.message")[0]?.images ?? [];
  expect(sent.map(imageFits)).toEqual([true, true]);
  expect(sent[1]).toMatchObject({ width: 80, height: 8000 });
  expect(it.data("tool.completed")[0]?.images).toMatchObject([
    { width: 8000, height: 80, media_type: "image/png" },
  ]);
  expect(it.results()[0]).toContain("10000x100 pixels, shown scaled down");
  expect(it.requests[1]?.raw.match(/data:image/g)).toHaveLength(3);
  expect((await it.audit()).findings).toEqual([]);
});

test("a small photo that was taken sideways is turned upright", async () => {
  const it = await library([say("Done.")]);
  const photo = await plain(40, 30).withMetadata({ orientation: 6 }).jpeg().toBuffer();
  await (await it.create()).run("look", { images: [photo] });
  expect(it.data("input.message")[0]?.images).toMatchObject([{ width: 30, height: 40 }]);
});

test("in a conversation that is full of images, the oldest make room for a prompt's", async () => {
  const reading = call("read_file", { path: "shot.png" });
  const it = await library([say("1"), reading, say("2"), reading, say("3"), say("4"), say("5")]);
  it.write("shot.png", small);
  const newest = await plain(5, 5).png().toBuffer();
  const session = await it.create();
  await session.run("many", { images: Array(19).fill(small) });
  await session.run("read one");
  const whenFull = it.events.findLast(({ type }) => type === "turn.completed")?.sequence;
  await session.run("one more", { images: [newest] });
  expect(it.requests[3]?.raw).toContain(newest.toString("base64"));
  expect(it.requests[3]?.raw).toContain("19 images left out to make room");
  await session.close();
  const reopened = await it.engine.openSession("main");
  await reopened.run("a full message", { images: Array(20).fill(small) });
  await reopened.rewind(whenFull);
  await reopened.run("again");
  expect(it.requests.map(({ raw }) => imagesIn(raw))).toEqual([19, 19, 20, 1, 2, 20, 20]);
  expect((await it.audit()).findings).toEqual([]);
});

test("what is no usable image is refused before anything is sent", async () => {
  const it = await library();
  const session = await it.create();
  const cases: [unknown, string][] = [
    [[it.at("missing.png")], "does not exist"],
    [[it.cwd], "not a regular file"],
    [[Buffer.from("<svg/>")], "image 1 is not a PNG"],
    [[small, small.subarray(0, 50)], "image 2, as it is damaged"],
    [Array(21).fill(small), "at most 20"],
    ["shot.png", "must be a list"],
  ];
  for (const [images, cause] of cases) await expect(session.run("look", { images })).rejects.toThrow(cause);
  const blind = await it.create({ name: "blind", settings: { images: false } });
  await expect(blind.run("look", { images: [small] })).rejects.toThrow("images=false");
  expect(it.requests).toEqual([]);
});

test("the HTTP API takes an image as base64 or as a data URL", async () => {
  const { ok, create, refusal } = await serving([say("Seen.")]);
  const { id } = await ok("POST", "/sessions", {});
  const base64 = small.toString("base64");
  const content = [
    { type: "text", text: "look" },
    { type: "image", base64 },
    { type: "image", url: `data:image/png;base64,${base64}` },
  ];
  const message = await ok("POST", `/sessions/${id}/messages`, { message: { content } });
  const image = { type: "image", media_type: "image/png", width: 3, height: 2, bytes: small.length };
  expect(message.content).toEqual([content[0], image, image]);
  const blind = await create({ settings: { images: false } });
  expect(await refusal("POST", `/sessions/${blind}/messages`, { message: { content } })).toMatch(
    /^400 .*images=false/,
  );
});
