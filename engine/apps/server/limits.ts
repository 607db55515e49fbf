/** Each is also a flag of `lawful serve`, whose help reads this file. So it imports nothing. */
export const DEFAULT_LIMITS = {
  idleMs: 60_000,
  stopMs: 20_000,
  requestMs: 60_000,
  maxSessions: 1000,
  maxConnections: 4096,
  maxBodyBytes: 8 * 1024 * 1024,
  maxRate: 500,
};

export type ServerLimits = typeof DEFAULT_LIMITS;
