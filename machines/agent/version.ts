import { refuse } from "../../core/basics/problems";
import { text } from "../../core/spec/fields";
import type { TextField } from "../../core/spec/fields";

/** The first release that has `preflight`, and reads the config that we write. */
const OLDEST = { tag: "v0.1.4", minor: 1, patch: 4, alpha: 9 };

function isTooOld(tag: string): boolean {
  const [, minor, patch, alpha] = (/^v0\.(\d+)\.(\d+)(?:[.-]alpha[.-](\d+))?/.exec(tag) ?? []).map(Number);
  if (minor === undefined || patch === undefined) return false;
  if (minor !== OLDEST.minor) return minor < OLDEST.minor;
  return patch === OLDEST.patch ? Number(alpha) < OLDEST.alpha : patch < OLDEST.patch;
}

export const agentVersion: TextField = text((tag) => {
  if (!/^[a-z][\w.+-]*$/i.test(tag)) refuse(`must be a release's tag, with its v, such as ${OLDEST.tag}`);
  return isTooOld(tag)
    ? refuse(`is too old to join a host: it has no preflight, and wants another config. Use ${OLDEST.tag} or later`)
    : tag;
});
