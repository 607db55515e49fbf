// The `transport` setting. A description finishes the sentence "KEY must be ...".
import * as z from "zod";

const word = z.string().refine((text) => !text.includes("\0"));
const name = word.min(1);

export const Wrapper = z.strictObject({
  argvPrefix: z
    .tuple([name], word)
    .describe('a program and its arguments, such as ["docker", "exec", "-i", "box"]'),
  command: z.enum(["argv", "shell"]).describe('"argv", or "shell" for ssh').default("argv"),
  python: name.describe("the sandbox's Python, such as python3").default("python3"),
  pathMap: z
    .array(z.strictObject({ sandbox: name, host: name }))
    .min(1)
    .describe('a list of shared folders, such as [{"sandbox": "/work", "host": "."}]'),
  env: z
    .array(z.string().regex(/^[A-Za-z_]\w*$/))
    .describe('a list of names of variables, such as ["LANG"]')
    .default([]),
});
export type Wrapper = z.output<typeof Wrapper>;

export const TransportSetting = z
  .union([z.literal("bubblewrap"), Wrapper])
  .describe('"bubblewrap", null, or an object with argvPrefix and pathMap')
  .nullable()
  .default(null);
export type TransportSetting = z.output<typeof TransportSetting>;

/** A program that is named without a slash is looked for on the PATH. */
export function wrapperWithAbsolutePaths(
  wrapper: z.input<typeof Wrapper>,
  absolute: (path: string) => string,
): z.input<typeof Wrapper> {
  const [program, ...rest] = wrapper.argvPrefix;
  return {
    ...wrapper,
    argvPrefix: [program.includes("/") ? absolute(program) : program, ...rest],
    pathMap: wrapper.pathMap.map(({ sandbox, host }) => ({
      sandbox: absolute(sandbox),
      host: absolute(host),
    })),
  };
}
