const cleanups: (() => unknown)[] = [];

/** Runs `cleanup` when the run ends, or in a parallel run the file, last in first out. */
export function atEnd(cleanup: () => unknown) {
  cleanups.push(cleanup);
}

export async function runCleanups() {
  for (const cleanup of cleanups.splice(0).reverse()) await cleanup();
}
