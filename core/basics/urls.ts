/** Splits a URL so that a name can be added to its path. The base has no final `/`, and the query keeps its `?`. */
export function splitQuery(url: string): { base: string; query: string | undefined } {
  const [, base = "", query] = /^([^?]*?)\/*(\?.*)?$/.exec(url) ?? [];
  return { base, query };
}
