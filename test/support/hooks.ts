import { runCleanups } from "./cleanup";

export const mochaHooks = { afterAll: runCleanups };
