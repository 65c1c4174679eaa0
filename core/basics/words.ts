export function counted(count: number, noun: string): string {
  return `${count.toLocaleString("en-US")} ${noun}${count === 1 ? "" : "s"}`;
}

/** Past `most` items, the rest are only counted. */
export function firstFew(items: readonly string[], most: number, rest: string = "# more"): readonly string[] {
  return items.length > most + 1 ? [...items.slice(0, most), rest.replace("#", String(items.length - most))] : items;
}

/** Such as "a, b and c". */
export function inWords(items: readonly string[], most: number = Infinity): string {
  return new Intl.ListFormat("en-GB").format(firstFew(items, most));
}
