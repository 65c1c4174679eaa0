import { gzip, sha256 } from "../basics/bytes";
import { usesIgnition } from "../basics/distros";
import { MAX_CUSTOM_DATA_CHARACTERS, MIB } from "../basics/limits";
import { bootApplier } from "../plan/link";
import type { Plan } from "../plan/plan";
import { bootPlan, leftToPool } from "../compile/delivery";
import { compile } from "../compile/compile";
import type { CompiledSpec } from "../compile/compile";
import { checkFirstBoot } from "../compile/first-boot";
import { encodeFile, encodePlan } from "../plan/stream";
import { refuse, throwIfAny } from "../basics/problems";
import type { Spec, SpecInput } from "../spec/schema";
import { userDataOf } from "../spec/schema";
import type { BootScript } from "./boot-script";
import { renderBootScript } from "./boot-script";
import { wrapInBoothook } from "./boothook";
import type { Unpacked } from "./decode";
import { wrapInIgnition } from "./ignition";

const PARTS_SHOWN = 10;
const SAMPLE_BYTES = MIB / 4;

/** Roughly what a part costs, from a sample when it is large. */
function estimate(text: string): number {
  const sample = text.slice(0, SAMPLE_BYTES);
  return Math.ceil(((gzip(sample).length * text.length) / sample.length) * (4 / 3));
}

function refuseSize(plan: Plan, spec: Spec, size: string): never {
  const hotfixed = plan.sections.flatMap((section) => section.files);
  const parts = [
    { name: "the applier", size: estimate(bootApplier(plan)) },
    ...Object.entries(userDataOf(spec)).flatMap(([name, text]) => (text ? { name, size: estimate(text) } : [])),
    ...plan.files.map((file) => ({ name: file.path, size: estimate(encodeFile(file)) })),
    ...hotfixed.map((file) => ({ name: `hotfix ${file.path}`, size: estimate(encodeFile(file)) })),
  ].sort((a, b) => b.size - a.size);
  const rest = parts.splice(PARTS_SHOWN);
  if (rest.length > 0)
    parts.push({ name: `${rest.length} more`, size: rest.reduce((sum, part) => sum + part.size, 0) });
  return refuse(
    [
      `the custom data is ${size} characters, and Azure takes at most 87,380. Its parts, roughly:`,
      ...parts.map((part) => `${part.size.toLocaleString("en-US").padStart(12)}  ${part.name}`),
      "Use hotfix.delivery: delta or url, bake large files into the image, or send them with a FlexNode.",
    ].join("\n"),
  );
}

export function formatOf({ distro }: Spec): Unpacked["format"] {
  return usesIgnition(distro) ? "ignition" : "boothook";
}

/** Changes when the wrapping around the applier and the plan does, for this spec or by a new release. */
export function envelopeDigest(spec: Spec): string {
  const script = renderBootScript("", spec.provisioner?.kind === "aks", "");
  return sha256(wrap(script, { ...spec, cloudConfig: undefined, ignition: undefined })).slice(0, 12);
}

function wrap(script: BootScript, spec: Spec): Buffer {
  return formatOf(spec) === "ignition"
    ? wrapInIgnition(script, spec)
    : wrapInBoothook(script, userDataOf(spec).cloudConfig);
}

/** Packs a plan that may still lack what its pool knows, which is enough to check its size. */
export function packCustomData(compiled: CompiledSpec): string {
  const plan = bootPlan(compiled);
  const script = renderBootScript(encodePlan(plan), plan.controller !== undefined, bootApplier(plan));
  const customData = wrap(script, compiled.spec).toString("base64");
  if (customData.length > MAX_CUSTOM_DATA_CHARACTERS)
    refuseSize(plan, compiled.spec, customData.length.toLocaleString("en-US"));
  return customData;
}

export function customDataOf(compiled: CompiledSpec, admin?: string): string {
  throwIfAny([...leftToPool(compiled), ...checkFirstBoot(compiled, admin).problems]);
  return packCustomData(compiled);
}

/**
 * Renders a spec as base64 custom data: the same bytes on every machine. The result holds the token.
 * @throws SpecError with every problem
 */
export function renderCustomData(spec: SpecInput): string {
  return customDataOf(compile(spec));
}
