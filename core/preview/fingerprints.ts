// How a diff names a secret that has changed, without showing it.
import { createHmac } from "node:crypto";
import { sha256 } from "../basics/bytes";
import { MASK, TOKEN } from "../basics/token";
import { bootPlan } from "../compile/delivery";
import type { Compilation } from "../compile/masked";
import type { StreamFile } from "../plan/plan";
import { digestOf } from "../plan/stream";
import { secretsInFile } from "./secrets";
import { showContent } from "./show";
import { byPath, maskerOf, nodeFiles, userDataIn } from "./views";
import type { Texts } from "./views";

/** Each thing that is masked, by its field or path, with text that changes whenever it does. */
function hiddenParts(compilation: Compilation): [name: string, text: string][] {
  const { actual, secrets } = compilation;
  const mask = maskerOf(compilation);
  const { query = "", proxy = "" } = bootPlan(actual).hotfix?.download ?? {};
  const generated = new Set(actual.plan.files.map(({ path }) => path));
  for (const { path } of actual.spec.files) generated.delete(path);
  // A generated file changes with every label, so only its secrets count.
  const hiddenIn = (file: StreamFile): string => {
    if (generated.has(file.path)) return secretsInFile(file).join();
    return showContent(file, mask).includes(MASK) ? digestOf(file) : "";
  };
  const hidden = {
    ...secrets,
    ...byPath(nodeFiles(actual), hiddenIn),
    ...userDataIn(actual.spec, String),
    "hotfix download": query + proxy,
  };
  return Object.entries(hidden).filter(([, text]) => text !== "");
}

function tokenOf({ actual }: Compilation): string | undefined {
  const token = actual.spec.contract?.bootstrapToken;
  return token !== undefined && TOKEN.test(token) ? token : undefined;
}

/**
 * A digest that is keyed by the token can be shown: to test a guess against it takes the token, which travels with the
 * other secrets anyway. Without a token there are none.
 */
export function fingerprintsOf(compilation: Compilation): Texts {
  const token = tokenOf(compilation);
  if (token === undefined) return {};
  const fingerprint = (text: string): string => createHmac("sha256", token).update(text).digest("hex").slice(0, 8);
  return Object.fromEntries(hiddenParts(compilation).map(([name, text]) => [name, fingerprint(text)]));
}

/** One digest of all the secrets that have no fingerprint. A short one could be guessed from it, so it is secret too. */
export function digestOfOtherSecrets(compilation: Compilation): string | undefined {
  const parts = tokenOf(compilation) === undefined ? hiddenParts(compilation) : [];
  return parts.length > 0 ? sha256(JSON.stringify(parts)) : undefined;
}
