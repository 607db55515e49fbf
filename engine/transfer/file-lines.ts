import { constants } from "node:buffer";
import { createReadStream } from "node:fs";
import { badInput, LawfulError, messageOf } from "../errors.ts";
import { encodingOf } from "../text.ts";

export interface NumberedLine {
  number: number;
  text: string;
}

async function* decodedChunks(file: string): AsyncGenerator<string> {
  let decoder: InstanceType<typeof TextDecoder> | undefined;
  for await (const bytes of createReadStream(file, { highWaterMark: 256 * 1024 }) as AsyncIterable<Buffer>) {
    decoder ??= new TextDecoder(encodingOf(bytes));
    yield decoder.decode(bytes, { stream: true });
  }
  yield `${decoder?.decode() ?? ""}\n`;
}

/** The lines that are not blank. A BOM and CRLF change nothing, and a line is as long as a string can be. */
export async function* linesOfFile(file: string): AsyncGenerator<NumberedLine> {
  let [number, unfinished] = [0, ""];
  try {
    for await (const chunk of decodedChunks(file)) {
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
        if (/\S/.test(text)) yield { number, text };
      }
    }
  } catch (error) {
    throw error instanceof LawfulError
      ? error
      : badInput(`cannot read ${file} (${messageOf(error)}); check the path`);
  }
}
