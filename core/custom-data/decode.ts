import { decodeBase64, sha256 } from "../basics/bytes";
import { bootApplier } from "../plan/link";
import type { Plan, StreamFile } from "../plan/plan";
import { deltaAsText } from "../plan/plan";
import { decodePlan } from "../plan/stream";
import { refuse } from "../basics/problems";
import { APPLIER_DIGEST, splitBootScript } from "./boot-script";
import { unwrapBoothook } from "./boothook";
import { unwrapIgnition } from "./ignition";

export interface Unpacked {
  readonly format: "boothook" | "ignition";
  /** `APPLIER_DIGEST` if the applier is this release's, and else the digest of its text. */
  readonly applier: string;
  readonly plan: Plan;
  readonly userData: string | undefined;
}

/** Opens custom data that is no longer base64. Returns nothing when it has neither of our envelopes. */
export function unpack(data: Buffer): Unpacked | undefined {
  const boothook = unwrapBoothook(data);
  const found = boothook ?? unwrapIgnition(data);
  if (found === undefined) return undefined;
  const { applier, stream } = splitBootScript(found.script);
  const plan = decodePlan(stream);
  return {
    format: boothook === undefined ? "ignition" : "boothook",
    applier: applier === bootApplier(plan) ? APPLIER_DIGEST : sha256(applier),
    plan,
    userData: found.userData,
  };
}

/** A file that custom data puts on a node. */
export interface DecodedFile {
  /** Four octal digits, such as `0600`. */
  readonly mode: string;
  /** `user` or `user:group`, if the spec gives one. */
  readonly owner?: string;
  /** The content as UTF-8, secrets included. For a `delta`, a description of the change. */
  readonly content: string;
  /** The exact content. A `delta` has none, since the rest of its lines are on the image. */
  readonly bytes?: Buffer;
  /** Whether the file comes from the hotfix, and so is replaced but never created. */
  readonly hotfix: boolean;
}

function decodeFile(file: StreamFile, hotfix: boolean): [string, DecodedFile] {
  const content =
    "steps" in file ? { content: deltaAsText(file) } : { content: file.content.toString(), bytes: file.content };
  return [file.path, { mode: file.mode, ...(file.owner && { owner: file.owner }), ...content, hotfix }];
}

/**
 * The files in custom data of ours, by path, for your own unit tests. A `url` hotfix is not in it.
 * @throws SpecError when it is damaged, or was not made by this package
 */
export function decodeCustomData(base64: string): Record<string, DecodedFile> {
  const data = decodeBase64(base64) ?? refuse("the custom data is not base64");
  const { plan } = unpack(data) ?? refuse("the custom data was not made by this package");
  return Object.fromEntries([
    ...plan.files.map((file) => decodeFile(file, false)),
    ...plan.sections.flatMap((section) => section.files.map((file) => decodeFile(file, true))),
  ]);
}
