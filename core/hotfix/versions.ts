/** `YYYYMM.DD.PATCH`, kept as text because leading zeros matter. */
export interface Version {
  readonly base: string;
  readonly patch: string;
}

export function parseVersion(text: string | undefined): Version | undefined {
  const [, base, patch] = /^(\d{6}\.\d{2})\.(\d{1,9})$/.exec(text ?? "") ?? [];
  return base && patch ? { base, patch } : undefined;
}

export function formatVersion({ base, patch }: Version): string {
  return `${base}.${patch}`;
}

/** A hotfix applies to an image that has the same base and a lower patch number. */
export function appliesTo(hotfix: Version, image: Version): boolean {
  return hotfix.base === image.base && Number(hotfix.patch) > Number(image.patch);
}
