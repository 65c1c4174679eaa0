// All that a config gives a node, as people are shown it: an entry for each file, and a few for its settings.
import { createHmac } from "node:crypto";
import { isText, sha256 } from "../basics/bytes";
import { LARGE_FILE_BYTES } from "../basics/limits";
import { showMarks } from "../basics/marks";
import { memoiseFor } from "../basics/memoise";
import { NODE_PATHS } from "../basics/node-paths";
import { MASK, TOKEN } from "../basics/secret-text";
import type { CompiledSpec } from "../compile/compile";
import { bootPlan } from "../compile/delivery";
import type { Compilation } from "../compile/masked";
import { APPLIER_DIGEST } from "../custom-data/boot-script";
import { envelopeDigest, formatOf } from "../custom-data/render";
import { allFiles } from "../plan/plan";
import type { PlanFile, StreamFile } from "../plan/plan";
import { digestOf } from "../plan/stream";
import type { Spec } from "../spec/schema";
import { userDataOf } from "../spec/schema";
import { linesBeyond } from "./lines";
import { masker, secretsInFile, secretsInPlan } from "./secrets";
import type { Masker } from "./secrets";
import { showContent, showMode, showSettings, showUserData } from "./show";

type Texts = Record<string, string>;

export const maskerOf: (compilation: Compilation) => Masker = memoiseFor(({ actual }: Compilation) =>
  masker(secretsInPlan(bootPlan(actual))),
);

/** Two paths that are unknown look the same, so the later one gets a number. */
export function byPath<T>(files: readonly PlanFile[], show: (file: PlanFile) => T): Record<string, T> {
  const shown = new Map<string, T>();
  for (const file of files) {
    const path = showMarks(file.path);
    shown.set(shown.has(path) ? `${path} (${shown.size + 1})` : path, show(file));
  }
  return Object.fromEntries(shown);
}

/** Whole files, whatever the delivery, since that is what the node ends up with. */
function nodeFiles({ plan, hotfix }: CompiledSpec): PlanFile[] {
  return [...plan.files, ...(hotfix.own?.files ?? [])];
}

export function showFiles(compilation: Compilation): Texts {
  const mask = maskerOf(compilation);
  return byPath(nodeFiles(compilation.masked), (file) => showContent(file, mask));
}

function userDataIn(spec: Spec, show: (text: string) => string): Texts {
  return Object.fromEntries(
    Object.entries(userDataOf(spec)).flatMap(([name, text]) => (text ? [[name, show(text)]] : [])),
  );
}

/** All that a config says besides its files and the user's own first-boot config. */
function showConfigSettings(compilation: Compilation): Texts {
  const { spec, plan, hotfix } = compilation.masked;
  const atBoot = bootPlan(compilation.masked);
  const kept = allFiles(atBoot).filter(({ kind }) => kind === "stock-file");
  const deltaBases = (hotfix.delivered?.files ?? []).flatMap(({ before }) => before ?? []);
  return {
    format: formatOf(spec),
    ...showSettings({ ...plan, hotfix: atBoot.hotfix, sections: atBoot.sections }, maskerOf(compilation)),
    ...(kept.length > 0 ? { keptByCustomImages: kept.map(({ path }) => path).join(" ") } : {}),
    ...(deltaBases.length > 0 ? { deltaBase: sha256(deltaBases.join()).slice(0, 12) } : {}),
  };
}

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
function fingerprintsOf(compilation: Compilation): Texts {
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

export interface Entry {
  /** A file's mode and owner, and whatever else its lines do not show. */
  readonly about?: string;
  readonly text: string;
  /** Whether the text is only some lines of the file, each marked as added, removed or unchanged. */
  readonly isPatch?: boolean;
}

/** By each file's path, or by a name in brackets. */
export type Listing = Readonly<Record<string, Entry>>;

const PACKAGE = "(package)";

function listFile(file: PlanFile, hunks: string | undefined, compilation: Compilation): Entry {
  const [mode, mask] = [`mode ${showMarks(showMode(file))}`, maskerOf(compilation)];
  if (hunks !== undefined) return { about: `${mode}, against the image's file`, text: mask(hunks), isPatch: true };
  const text = showContent(file, mask);
  const size = Buffer.byteLength(text);
  if (size > LARGE_FILE_BYTES) return { about: mode, text: `[text, ${size} bytes, sha256 ${sha256(text)}]` };
  const isUnended = file.kind !== "secret-file" && isText(file.content) && /[^\n]$/.test(text);
  return { about: isUnended ? `${mode}, no newline at the end` : mode, text };
}

/** Each line of a multi-line value gets the value's name in front. */
function listValues(name: string, values: Texts): Listing {
  const lines = Object.entries(values).map(([key, value]) => `${value.trimEnd().replace(/^/gm, `${key}: `)}\n`);
  return lines.length > 0 ? { [name]: { text: lines.join("") } } : {};
}

/** Changes when a release of this package wraps or applies the same config with other bytes. */
export function packageDigest({ masked }: Compilation): string {
  return sha256(APPLIER_DIGEST + envelopeDigest(masked.spec)).slice(0, 8);
}

const wholeListing = memoiseFor((compilation: Compilation): Listing => {
  const { masked } = compilation;
  const changedLines = masked.hotfix.changedLines();
  const userData = userDataIn(masked.spec, (text) => showUserData(text, maskerOf(compilation)));
  return {
    ...byPath(nodeFiles(masked), (file) => listFile(file, changedLines.get(file.path), compilation)),
    ...Object.fromEntries(Object.entries(userData).map(([field, text]) => [`(${field})`, { text }])),
    ...listValues("(settings)", showConfigSettings(compilation)),
    ...listValues("(secrets)", fingerprintsOf(compilation)),
    ...listValues(PACKAGE, { applier: packageDigest(compilation) }),
  };
});

/** Changes whenever the listing does, but not with a new release of this package. It is no more secret than the listing. */
export function listingDigest(compilation: Compilation): string {
  const entries = Object.entries(wholeListing(compilation)).filter(([name]) => name !== PACKAGE);
  return sha256(JSON.stringify(entries)).slice(0, 8);
}

/** What the user wrote shows whole, since the order of its lines may matter. */
function isGenerated(name: string, { masked: { spec, hotfix } }: Compilation): boolean {
  const written = [...spec.files, ...(hotfix.own?.files ?? [])];
  const isUserData = Object.keys(userDataIn(spec, String)).some((field) => name === `(${field})`);
  return !isUserData && !name.startsWith(`${NODE_PATHS.units}/`) && !written.some(({ path }) => path === name);
}

/** Leaves out what `base` shows already, so that a change to a shared base shows once. */
function beyondBase(compilation: Compilation, base: Compilation): Listing {
  const [own, shared] = [wholeListing(compilation), wholeListing(base)];
  const entries = Object.keys({ ...shared, ...own }).flatMap((name): [string, Entry][] => {
    const [entry, baseEntry] = [own[name], shared[name]];
    if (!entry) return [[name, { text: "[in the base, and taken out here]" }]];
    if (entry.text === baseEntry?.text && entry.about === baseEntry.about) return [];
    if (!baseEntry || !isGenerated(name, compilation)) return [[name, entry]];
    const about = [entry.about, "against the base's"].filter(Boolean).join(", ");
    return [[name, { about, text: linesBeyond(baseEntry.text, entry.text), isPatch: true }]];
  });
  return Object.fromEntries(entries);
}

/** `base` is the config that this one extends. */
export function listingOf(compilation: Compilation, base: Compilation | undefined): Listing {
  return base ? beyondBase(compilation, base) : wholeListing(compilation);
}
