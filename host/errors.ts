/** Nothing ran on the machine, so nothing has changed. */
export class NotStartedError extends Error {}

/** The machine may have changed, so whoever asked must remember it and come back to it. */
export class UnsettledError extends Error {}

/** The way to the machine has closed, and trying again will not open it. */
export class OutOfReachError extends UnsettledError {}
