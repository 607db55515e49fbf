// The parts of the MCP SDK that the engine uses. The build keeps this module out of dist/runner.cjs, so every
// value from the SDK must be imported through it.
export { Client } from "@modelcontextprotocol/sdk/client/index.js";
export type { Transport } from "@modelcontextprotocol/sdk/shared/transport.js";
export {
  ErrorCode,
  type JSONRPCMessage,
  JSONRPCMessageSchema,
  McpError,
  type RequestId,
  ResultSchema,
} from "@modelcontextprotocol/sdk/types.js";
