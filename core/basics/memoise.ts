type Cache<Key, T> = Pick<Map<Key, T>, "get"> & { set(key: Key, value: T): unknown };

export function memoise<T, Key = string>(load: (key: Key) => T, known: Cache<Key, T> = new Map()): (key: Key) => T {
  return (key) => {
    const value = known.get(key) ?? load(key);
    known.set(key, value);
    return value;
  };
}

/** Keeps each result for as long as its key lives. */
export function memoiseFor<Key extends object, T>(compute: (key: Key) => T): (key: Key) => T {
  return memoise(compute, new WeakMap<Key, T>());
}
