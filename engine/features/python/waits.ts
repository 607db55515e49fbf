// How long the host waits for a kernel, in milliseconds.
export const WAITS = {
  /** From the launch to the runtime's hello. */
  start: 30_000,
  /** From a cell's end to the snapshot. */
  idle: 200,
  /** To save or restore one name. */
  name: 10_000,
  /** To save or restore them all. */
  snapshot: 60_000,
  /** For exit handlers, when the session closes. */
  leave: 500,
};
export type Waits = typeof WAITS;
