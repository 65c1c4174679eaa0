/** Nothing ran on the machine, so nothing has changed. */
export class NotStartedError extends Error {}

/** The machine may have changed, so the caller must keep it in state and run again. */
export class UnsettledError extends Error {}

/** The machine can no longer be reached, and trying again will not help. */
export class OutOfReachError extends UnsettledError {}

/** A failure to connect that trying again cannot mend. */
export class FatalConnectionError extends Error {}

/** Every attempt to connect has failed, and the time or the attempts are used up. */
export class UnreachableError extends Error {}
