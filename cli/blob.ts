import { decodeBase64, isGzip } from "../core/basics/bytes";
import { unpack } from "../core/custom-data/decode";
import { decodeText, refuseFile } from "../core/input/read";
import { EMPTY_PLAN } from "../core/plan/plan";
import type { Plan } from "../core/plan/plan";
import { messageOf, SpecError } from "../core/basics/problems";
import { openForeign } from "./foreign";

export interface Blob {
  /** What it is: its format, and our applier's digest or what we cannot show of another tool's. */
  readonly about: Readonly<Record<string, string>>;
  readonly plan: Plan;
  /** The user's own config, beside our plan. */
  readonly userData?: string;
}

export function userDataName(format: string | undefined): "ignition" | "cloudConfig" {
  return format === "ignition" ? "ignition" : "cloudConfig";
}

export const NOT_CUSTOM_DATA: string =
  "is not custom data made by this package, and neither a cloud-config nor an Ignition config";

async function open(data: Buffer, file: string): Promise<Blob | undefined> {
  const ours = unpack(data);
  if (ours) return { about: { format: ours.format, applier: ours.applier }, plan: ours.plan, userData: ours.userData };
  const foreign = await openForeign(data, file);
  if (!foreign) return isGzip(data) ? refuseFile(file, NOT_CUSTOM_DATA) : undefined;
  const { format, files, notShown } = foreign;
  const about: Record<string, string> = { format: `${format}, not made by this package` };
  if (notShown.length > 0) about.notShown = notShown.join(", ");
  return { about, plan: { ...EMPTY_PLAN, files } };
}

/** Opens custom data, in base64 or as a node keeps it. Returns nothing for text of another kind, such as a spec. */
export async function openBlob(bytes: Buffer, file: string): Promise<Blob | undefined> {
  try {
    const direct = await open(bytes, file);
    if (direct) return direct;
    const decoded = decodeBase64(decodeText(bytes));
    return decoded && (await open(decoded, file));
  } catch (error) {
    const namesFile = error instanceof SpecError && error.problems.some((problem) => problem.file !== undefined);
    if (namesFile) throw error;
    return refuseFile(file, messageOf(error));
  }
}
