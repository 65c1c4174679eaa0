export function counted(count: number, noun: string): string {
  return `${count.toLocaleString("en-US")} ${noun}${count === 1 ? "" : "s"}`;
}

/** Such as "a, b and c". Past `most` items, the rest are only counted. */
export function inWords(items: readonly string[], most: number = Infinity): string {
  const shown = items.length > most + 1 ? [...items.slice(0, most), `${items.length - most} more`] : items;
  return new Intl.ListFormat("en-GB").format(shown);
}
