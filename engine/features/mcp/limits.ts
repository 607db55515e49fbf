// The limits on one MCP server. The manual's page on MCP states them.

/** From starting or reaching a server to the end of its handshake. `npx` may first download it. */
export const CONNECT_TIMEOUT_MS = 60_000;
/** For all pages of one listing. */
export const LIST_TIMEOUT_MS = 30_000;
export const MAX_PAGES = 100;
export const MAX_TOOLS = 2000;
/** Of one message, and of all the tools of one listing. */
export const MAX_MESSAGE_BYTES = 16 * 1024 * 1024;
export const TOO_LARGE = `it sent a message of more than ${MAX_MESSAGE_BYTES / 2 ** 20} MiB`;

/** The SDK gives every request a timer. This is the longest that Node allows: nearly 25 days. */
export const NO_TIMEOUT_MS = 2 ** 31 - 1;

/** Of what a server says about itself. */
export const MAX_INSTRUCTIONS_LENGTH = 4000;
/** For each request of a sign-in or a refresh. */
export const OAUTH_REQUEST_MS = 30_000;
/** For the user, in the browser. */
export const LOGIN_WAIT_MS = 5 * 60_000;
