/**
 * The capabilities that root keeps, with their numbers: enough to work in a project that another user owns, to
 * unpack an archive and to start a server as another user. None of them gets around a mount or a Landlock rule.
 */
export const ROOT_CAPABILITIES = {
  CAP_CHOWN: 0,
  CAP_DAC_OVERRIDE: 1,
  CAP_FOWNER: 3,
  CAP_FSETID: 4,
  CAP_KILL: 5,
  CAP_SETGID: 6,
  CAP_SETUID: 7,
  CAP_NET_BIND_SERVICE: 10,
} as const;
