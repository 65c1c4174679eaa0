// All that a config gives a node, as people are shown it: an entry for each file, and a few for its settings.
import { isText, sha256 } from "../basics/bytes";
import { LARGE_FILE_BYTES } from "../basics/limits";
import { showMarks } from "../basics/marks";
import { memoiseFor } from "../basics/memoise";
import { NODE_PATHS } from "../basics/node-paths";
import type { Compilation } from "../compile/masked";
import { APPLIER_DIGEST } from "../custom-data/boot-script";
import { envelopeDigest } from "../custom-data/render";
import type { PlanFile } from "../plan/plan";
import { linesBeyond } from "./lines";
import { showContent, showMode } from "./show";
import { showUserData } from "./user-data";
import { fingerprintsOf } from "./fingerprints";
import { byPath, maskerOf, nodeFiles, showConfigSettings, userDataIn } from "./views";
import type { Texts } from "./views";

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
