/** Says what to install if an optional peer is missing. `user` is what needs it, and `major` the release that we support. */
export function whyPeerIsMissing(user: string, name: string, major?: number): string | undefined {
  try {
    require.resolve(name);
    return undefined;
  } catch {
    return `${user} needs ${name}; run: npm install ${major === undefined ? name : `${name}@${major}`}`;
  }
}
