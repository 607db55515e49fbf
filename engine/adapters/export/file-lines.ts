import { constants } from "node:buffer";
import { createReadStream } from "node:fs";
import { encodingOf } from "../../base/decode.ts";
import { badInput, LawfulError, messageOf } from "../../base/errors.ts";

/** The start of a chunk, from which reading can begin again. */
interface ChunkStart {
  offset: number;
  linesBefore: number;
  encoding: string | undefined;
}

interface NumberedLine {
  number: number;
  text: string;
  /** The chunk in which it begins. */
  chunkStart: ChunkStart;
}

/** A line that was read before. */
export type LinePosition = Omit<NumberedLine, "text">;

const START_OF_FILE: LinePosition = {
  number: 0,
  chunkStart: { offset: 0, linesBefore: 0, encoding: undefined },
};

async function* decodedChunks(file: string, from: ChunkStart) {
  let { offset, encoding } = from;
  let decoder: InstanceType<typeof TextDecoder> | undefined;
  const stream = createReadStream(file, { highWaterMark: 256 * 1024, ...(offset > 0 && { start: offset }) });
  for await (const bytes of stream as AsyncIterable<Buffer>) {
    encoding ??= encodingOf(bytes);
    decoder ??= new TextDecoder(encoding);
    yield { chunk: decoder.decode(bytes, { stream: true }), offset, encoding };
    offset += bytes.length;
  }
  yield { chunk: `${decoder?.decode() ?? ""}\n`, offset, encoding };
}

/** The lines that are not blank. A BOM and CRLF change nothing, and a line is as long as a string can be. */
export async function* linesOfFile(file: string, from = START_OF_FILE): AsyncGenerator<NumberedLine> {
  let { chunkStart } = from;
  let [number, unfinished] = [chunkStart.linesBefore, ""];
  try {
    for await (const { chunk, offset, encoding } of decodedChunks(file, chunkStart)) {
      const here = { offset, linesBefore: number, encoding };
      if (unfinished.length + chunk.length > constants.MAX_STRING_LENGTH) {
        throw badInput(
          `${file}, line ${number + 1}, is too long for an export; check that it is the right file`,
        );
      }
      const pieces = chunk.split("\n");
      pieces[0] = unfinished + pieces[0];
      unfinished = pieces.pop() ?? "";
      for (const text of pieces) {
        number += 1;
        if (number >= from.number && /\S/.test(text)) yield { number, text, chunkStart };
        chunkStart = here;
      }
    }
  } catch (error) {
    throw error instanceof LawfulError
      ? error
      : badInput(`cannot read ${file} (${messageOf(error)}); check the path`);
  }
}
