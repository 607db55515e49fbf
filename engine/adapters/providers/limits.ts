// Limits on how much of a server's output one attempt reads.
const MIB = 1024 * 1024;

/** Text, thinking and arguments together: several times what any model's output limit allows. */
export const MAX_REPLY_BYTES = 4 * MIB;
export const MAX_CALLS = 256;
export const MAX_PARTS = 2048;

/** The last event of a Responses stream repeats the whole reply, escaped. */
export const MAX_EVENT_CHARACTERS = 16 * MIB;
/** Each token comes in an envelope of a few hundred bytes. */
export const MAX_STREAM_BYTES = 128 * MIB;

export const MAX_ERROR_BODY_BYTES = 64 * 1024;
export const ERROR_BODY_MS = 2000;
export const MAX_MESSAGE_CHARACTERS = 500;

/** How long a response may stay open after the reply is complete, before its connection is closed. */
export const LINGER_MS = 1000;
