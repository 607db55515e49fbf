// Writes a GGUF model of one layer, whose weights make it recite one of two replies. A token's embedding says which
// piece of a reply it is, and the output layer picks the next piece. The one attention head looks for a cue in the
// prompt: with it the model recites `after`, and without it `before`.
import fs from "node:fs";

export interface Tokenizer {
  model: { vocab: Record<string, number>; merges: string[][] };
  added_tokens: { id: number; content: string; special: boolean }[];
}

/** Each piece becomes one token, so no two may be the same. */
export interface Recital {
  before: string[];
  cue: string;
  after: string[];
}

const WIDTH = 32;
/** What the embedding's dimensions stand for. The pieces take those from FIRST_PIECE on. */
const [CONSTANT, ORDINARY, CUE, CUE_SEEN, FIRST_PIECE] = [0, 1, 2, 3, 4];
const TOKEN_TYPE = { normal: 1, control: 3, added: 4 };
const VALUE_TYPE = { u32: 4, i32: 5, f32: 6, text: 8, list: 9 };

const u32 = (...numbers: number[]) => Buffer.from(Uint32Array.from(numbers).buffer);
const u64 = (number: number) => u32(number, 0);
const text = (value: string) => Buffer.concat([u64(Buffer.byteLength(value)), Buffer.from(value)]);
const aligned = (bytes: Buffer) => Buffer.concat([bytes], Math.ceil(bytes.length / 32) * 32);

const value = {
  count: (number: number) => u32(VALUE_TYPE.u32, number),
  real: (number: number) => Buffer.concat([u32(VALUE_TYPE.f32), Buffer.from(Float32Array.of(number).buffer)]),
  text: (string: string) => Buffer.concat([u32(VALUE_TYPE.text), text(string)]),
  list: (type: number, length: number, items: Buffer[]) =>
    Buffer.concat([u32(VALUE_TYPE.list, type), u64(length), ...items]),
};

interface Tensor {
  shape: number[];
  data: Float32Array;
}

type Cell = [row: number, column: number, weight: number];

function matrix(rows: number, cells: Cell[] = []): Tensor {
  const data = new Float32Array(rows * WIDTH);
  for (const [row, column, weight] of cells) data[row * WIDTH + column] = weight;
  return { shape: [WIDTH, rows], data };
}

function gguf(metadata: Record<string, Buffer>, tensors: Record<string, Tensor>): Buffer {
  const [fields, named] = [Object.entries(metadata), Object.entries(tensors)];
  const header = [Buffer.from("GGUF"), u32(3), u64(named.length), u64(fields.length)];
  for (const [key, encoded] of fields) header.push(text(key), encoded);
  let offset = 0;
  for (const [name, { shape, data }] of named) {
    header.push(text(name), u32(shape.length), ...shape.map(u64), u32(0), u64(offset));
    offset += data.byteLength;
  }
  return Buffer.concat([
    aligned(Buffer.concat(header)),
    ...named.map(([, { data }]) => Buffer.from(data.buffer)),
  ]);
}

/** `cue` is a token's id. The pieces' ids follow it. */
function weights(cue: number, end: number, { before, after }: Recital): Record<string, Tensor> {
  const pieces = before.length + after.length;
  const size = cue + 1 + pieces;
  const embedding = Array.from({ length: size }, (_, id): Cell[] => [
    [id, CONSTANT, 1],
    [id, id < cue ? ORDINARY : id === cue ? CUE : FIRST_PIECE + id - cue - 1, 1],
  ]).flat();
  const successors = Array.from({ length: pieces }, (_, piece): Cell => {
    const isLast = piece === before.length - 1 || piece === pieces - 1;
    return [isLast ? end : cue + 2 + piece, FIRST_PIECE + piece, 100];
  });
  const [startOfBefore, startOfAfter] = [cue + 1, cue + 1 + before.length];
  const norm = { shape: [WIDTH], data: new Float32Array(WIDTH).fill(1) };
  return {
    "token_embd.weight": matrix(size, embedding),
    "blk.0.attn_norm.weight": norm,
    // The last dimension is the one that rotary positions leave all but unturned.
    "blk.0.attn_q.weight": matrix(WIDTH, [[WIDTH - 1, CONSTANT, 3]]),
    "blk.0.attn_k.weight": matrix(WIDTH, [[WIDTH - 1, CUE, 3]]),
    "blk.0.attn_v.weight": matrix(WIDTH, [[0, CUE, 0.25]]),
    "blk.0.attn_output.weight": matrix(WIDTH, [[CUE_SEEN, 0, 1]]),
    "blk.0.ffn_norm.weight": norm,
    "blk.0.ffn_gate.weight": matrix(WIDTH),
    "blk.0.ffn_up.weight": matrix(WIDTH),
    "blk.0.ffn_down.weight": matrix(WIDTH),
    "output_norm.weight": norm,
    "output.weight": matrix(size, [
      ...successors,
      [startOfBefore, ORDINARY, 50],
      [startOfAfter, ORDINARY, 30],
      [startOfAfter, CUE_SEEN, 40],
    ]),
  };
}

/** The tokenizer is Qwen's, in the form of a tokenizer.json. */
export function writeTinyModel(file: string, tokenizer: Tokenizer, template: string, recital: Recital) {
  const tokens: [string, number][] = [];
  for (const [token, id] of Object.entries(tokenizer.model.vocab)) tokens[id] = [token, TOKEN_TYPE.normal];
  for (const { id, content, special } of tokenizer.added_tokens)
    tokens[id] = [content, special ? TOKEN_TYPE.control : TOKEN_TYPE.added];
  const cue = tokens.length;
  for (const piece of [recital.cue, ...recital.before, ...recital.after])
    tokens.push([piece, TOKEN_TYPE.added]);
  const end = tokens.findIndex(([token]) => token === "<|im_end|>");

  const texts = (items: string[]) => value.list(VALUE_TYPE.text, items.length, items.map(text));
  const types = Buffer.from(Int32Array.from(tokens, ([, type]) => type).buffer);
  const metadata = {
    "general.architecture": value.text("llama"),
    "llama.context_length": value.count(32_768),
    "llama.embedding_length": value.count(WIDTH),
    "llama.feed_forward_length": value.count(WIDTH),
    "llama.block_count": value.count(1),
    "llama.attention.head_count": value.count(1),
    "llama.attention.layer_norm_rms_epsilon": value.real(1e-6),
    "llama.rope.freq_base": value.real(1e12),
    "tokenizer.ggml.model": value.text("gpt2"),
    "tokenizer.ggml.pre": value.text("qwen2"),
    "tokenizer.ggml.tokens": texts(tokens.map(([token]) => token)),
    "tokenizer.ggml.token_type": value.list(VALUE_TYPE.i32, tokens.length, [types]),
    "tokenizer.ggml.merges": texts(tokenizer.model.merges.map((pair) => pair.join(" "))),
    "tokenizer.ggml.eos_token_id": value.count(end),
    "tokenizer.chat_template": value.text(template),
  };
  fs.writeFileSync(file, gguf(metadata, weights(cue, end, recital)));
}
