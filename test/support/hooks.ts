import { runCleanups } from "./cleanup";

/** In a parallel run this follows each file, and the same process then runs another. */
export const mochaHooks = { afterAll: runCleanups };
