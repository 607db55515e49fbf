// The fields that an agent and a session share. A body is strict, so that a misspelt restriction is an error.
import * as z from "zod";
import { NetworkLayer } from "../../../base/settings/network.ts";
import { CORE_TOOLS } from "../../../session/toolbox.ts";
import { Ignored, JsonObject } from "../api.ts";
import { ContentEncoding } from "../files/content.ts";

const CORE_NAMES = CORE_TOOLS.map(({ spec }) => spec.name);
const [MAX_TOOLS, MAX_FILES, MAX_MOUNTS, MAX_TAGS] = [100, 1000, 32, 64];

/** There is one harness: this engine. */
export const HARNESS_ID = `harness_${"0".repeat(32)}`;

export const Tags = z.array(z.string().max(256)).max(MAX_TAGS);
export const Title = z.string().max(2048);

const ClientTool = z
  .object({
    type: z.literal("client_side", 'must be "client_side", as the built-in tools need no listing').optional(),
    name: z
      .string()
      .regex(/^[A-Za-z0-9_-]{1,64}$/, "must be 1 to 64 letters, digits, _ or -")
      .refine((name) => !CORE_NAMES.includes(name), "is the name of a core tool; choose another"),
    description: z.string(),
    parameters: JsonObject.describe('A JSON Schema of the type "object".'),
  })
  .meta({ id: "ClientTool" });
export type ClientTool = z.infer<typeof ClientTool>;

const InitialFile = z
  .object({
    path: z.string(),
    content: z.string(),
    encoding: ContentEncoding.nullish(),
    is_readonly: z.boolean().nullish(),
  })
  .meta({ id: "InitialFile" });
export type InitialFile = z.infer<typeof InitialFile>;

export const MountList = z
  .array(
    z.strictObject({
      memory: z.string().min(1).describe("An id or a name."),
      path: z.string().nullish(),
      access: z.enum(["read_only", "read_write"]).nullish(),
      mode: z.enum(["readonly", "readwrite"]).nullish().describe("Another way to give access."),
    }),
  )
  .max(MAX_MOUNTS);

export const Capability = z
  .object({ ref: z.string(), config: JsonObject.nullish() })
  .meta({ id: "Capability" });

const NoServers = z
  .unknown()
  .refine(
    (servers) => Object.keys(servers ?? {}).length === 0,
    "a request may not name MCP servers; start the server with the setting mcpServers",
  )
  .optional()
  .describe("Refused unless it is empty.");

export const SetupFields = z.strictObject({
  system_prompt: z.string().nullish(),
  model: z.string().nullish(),
  tags: Tags.nullish(),
  capabilities: z.array(Capability).max(MAX_TOOLS).nullish(),
  memories: MountList.nullish(),
  tools: z.array(ClientTool).max(MAX_TOOLS).nullish(),
  initial_files: z.array(InitialFile).max(MAX_FILES).nullish(),
  network_access: NetworkLayer.nullish(),
  max_iterations: z.int().min(1).nullish(),
  settings: JsonObject.nullish().describe("Any that a project's own settings file may set."),
});
export type SetupFields = z.infer<typeof SetupFields>;

/** Fields that are accepted, and never stored. */
export const UNSTORED_FIELDS = {
  mcpServers: NoServers,
  mcp_servers: NoServers,
  harness_id: Ignored,
  harness_name: Ignored,
  parallel_tool_calls: Ignored,
  metadata: Ignored,
};
