// Generated wheels, and a loopback index that serves them and counts its requests.
import { createHash } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { crc32 } from "node:zlib";
import { onTestFinished } from "vitest";

const sha256 = (bytes: string | Buffer) => createHash("sha256").update(bytes);

function numbers(width: 2 | 4, ...values: number[]) {
  const bytes = Buffer.alloc(width * values.length);
  for (const [index, value] of values.entries()) bytes.writeUIntLE(value, index * width, width);
  return bytes;
}

/** A zip without compression, of ASCII names. */
function zip(files: Record<string, string>) {
  const FIRST_OF_1980 = 0x21;
  let [entries, directory] = [Buffer.alloc(0), Buffer.alloc(0)];
  for (const [name, text] of Object.entries(files)) {
    const data = Buffer.from(text);
    const header = [
      numbers(2, 20, 0, 0, 0, FIRST_OF_1980),
      numbers(4, crc32(data), data.length, data.length),
      numbers(2, name.length, 0),
    ];
    const place = [numbers(2, 0, 0, 0), numbers(4, 0, entries.length), Buffer.from(name)];
    directory = Buffer.concat([directory, numbers(4, 0x02014b50), numbers(2, 20), ...header, ...place]);
    entries = Buffer.concat([entries, numbers(4, 0x04034b50), ...header, Buffer.from(name), data]);
  }
  const count = Object.keys(files).length;
  const sizes = numbers(4, directory.length, entries.length);
  return Buffer.concat([
    entries,
    directory,
    numbers(4, 0x06054b50),
    numbers(2, 0, 0, count, count),
    sizes,
    numbers(2, 0),
  ]);
}

/** `import NAME` gives a module with its VERSION. */
export function wheel(name: string, version: string, needs: string[] = []) {
  const info = `${name}-${version}.dist-info`;
  const requires = needs.map((need) => `Requires-Dist: ${need}\n`).join("");
  const files = {
    [`${name}/__init__.py`]: `VERSION = "${version}"\n`,
    [`${info}/METADATA`]: `Metadata-Version: 2.1\nName: ${name}\nVersion: ${version}\n${requires}`,
    [`${info}/WHEEL`]: "Wheel-Version: 1.0\nGenerator: test\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
  };
  const record = Object.entries(files).map(
    ([file, text]) => `${file},sha256=${sha256(text).digest("base64url")},${text.length}\n`,
  );
  const bytes = zip({ ...files, [`${info}/RECORD`]: `${record.join("")}${info}/RECORD,,\n` });
  const locked = `${name}==${version} \\\n    --hash=sha256:${sha256(bytes).digest("hex")}\n`;
  return { name, file: `${name}-${version}-py3-none-any.whl`, bytes, locked };
}

export async function startIndex(wheels: ReturnType<typeof wheel>[]) {
  const index = { url: "", requests: [] as string[], isSilent: false };
  const server = createServer(({ url = "" }, response) => {
    index.requests.push(url);
    if (index.isSilent) return;
    const asked = wheels.find(({ file }) => url === `/files/${file}`);
    const links = wheels
      .filter(({ name }) => url === `/simple/${name}/`)
      .map(({ file }) => `<a href="/files/${file}">${file}</a>`);
    if (asked) response.writeHead(200, { "content-length": asked.bytes.length }).end(asked.bytes);
    else
      response.writeHead(links.length > 0 ? 200 : 404, { "content-type": "text/html" }).end(links.join("\n"));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  index.url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/simple`;
  return index;
}
