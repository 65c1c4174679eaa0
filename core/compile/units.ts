// The spec's own units.
import { isMarked } from "../basics/marks";
import { NODE_PATHS, UNITS } from "../basics/node-paths";
import { warningIf } from "../basics/notices";
import type { Findings } from "../basics/notices";
import { problemIf } from "../basics/problems";
import type { FieldPath } from "../basics/problems";
import { textFile } from "../plan/plan";
import type { Action, PlanUnit } from "../plan/plan";
import { DEFAULT_PROVISIONER } from "../spec/provisioners";
import type { Spec } from "../spec/schema";
import { isTemplate } from "../spec/unit-name";
import type { UnitSpec } from "../spec/units";
import { combine } from "./contributor";
import type { ContributedFile, Contribution, Contributor } from "./contributor";
import { contributeOnChange } from "./on-change";

/** Restarting a mount would unmount it under whatever uses it. */
const RESTARTS_BY_DEFAULT = /(?<!@)\.(service|socket|timer|path)$/;

/** The files of a unit, each with its field. */
export function unitFiles({ name, content, dropIns = [] }: UnitSpec, field: FieldPath = []): ContributedFile[] {
  const path = `${NODE_PATHS.units}/${name}`;
  return [
    ...(content === undefined ? [] : [{ file: textFile(path, "0644", content), field: [...field, "content"] }]),
    ...dropIns.map((dropIn, index) => ({
      file: textFile(`${path}.d/${dropIn.name}`, "0644", dropIn.content),
      field: [...field, "dropIns", index],
    })),
  ];
}

function statesOf({ enabled, masked }: UnitSpec): PlanUnit["state"][] {
  return [
    ...(masked === undefined ? [] : ([masked ? "mask" : "unmask"] as const)),
    ...(enabled === undefined ? [] : ([enabled ? "enable" : "disable"] as const)),
  ];
}

function checkUnit(
  unit: UnitSpec,
  field: FieldPath,
  { contract, provisioner = DEFAULT_PROVISIONER, units = [] }: Spec,
): Findings {
  const { name, content, enabled, masked } = unit;
  const at = (key: keyof UnitSpec): FieldPath => [...field, key];
  const startsKubelet =
    contract && (provisioner.kind === "aks" || (provisioner.kind === "custom" && provisioner.startKubelet));
  const text = content === undefined || isMarked(content) ? undefined : content;
  return {
    problems: [
      ...(unit.dropIns ?? []).flatMap((dropIn, index) =>
        problemIf(
          /^\s*\w+\s*=/m.test(dropIn.content.split(/^\s*\[/m)[0] ?? ""),
          [...at("dropIns"), index],
          "has a setting outside a section, such as [Service], which systemd would ignore",
        ),
      ),
      ...problemIf(units.find((each) => each.name === name) !== unit, at("name"), "is given twice; keep one"),
      ...problemIf(masked && enabled, at("masked"), "cannot be true with enabled: true; keep one"),
      ...problemIf(
        masked && content !== undefined,
        at("masked"),
        "takes the place of the unit's file; leave content out, or in a layer set it to null",
      ),
      ...problemIf(
        isTemplate(name) && statesOf(unit).length > 0,
        at("name"),
        "is a template, which cannot be enabled or masked; add a unit for each instance, such as worker@a.service",
      ),
      ...problemIf(
        text !== undefined && !/^\s*\[\w+\]/m.test(text),
        at("content"),
        "has no section, such as [Service], so systemd would not load it",
      ),
      ...problemIf(
        name === UNITS.kubelet && startsKubelet && (masked === true || enabled === false),
        at("name"),
        "is started by the provisioner; use kind: custom with startKubelet: false",
      ),
    ],
    warnings: [
      ...warningIf(
        enabled && text !== undefined && !/^\s*(WantedBy|RequiredBy|Alias|Also)\s*=/m.test(text),
        "not-after-reboot",
        at("enabled"),
        "starts the unit now, but not after a reboot, because it has no WantedBy= in an [Install] section",
      ),
      ...warningIf(
        provisioner.kind === "flex" && [UNITS.kubelet, "containerd.service"].includes(name),
        "not-in-worker",
        at("name"),
        "is the host's own unit, and not the one in the worker's machine",
      ),
    ],
  };
}

function contributeUnit(unit: UnitSpec, index: number, spec: Spec): Contribution {
  const { name, masked, onChange } = unit;
  const field = ["units", index];
  const files = unitFiles(unit, field);
  const paths = files.map(({ file }) => file.path);
  const instances = (spec.units ?? []).map((each) => each.name).filter((each) => each.replace(/@.*\./, "@.") === name);
  const restarted =
    !onChange && paths.length > 0 ? [name, ...instances].filter((each) => RESTARTS_BY_DEFAULT.test(each)) : [];
  const actions = restarted.map((subject): Action => ({ kind: "try-restart", subject, paths }));
  const mask = { path: `${NODE_PATHS.units}/${name}`, field: [...field, "masked"] };
  const claims = masked && unit.content === undefined ? [mask] : [];
  return combine([
    { files, claims, actions, units: statesOf(unit).map((state) => ({ name, state })) },
    checkUnit(unit, field, spec),
    contributeOnChange(onChange ?? {}, { name, field, paths }, spec),
  ]);
}

export const units: Contributor = {
  reads: ["units", "provisioner"],
  contribute: (spec) => combine((spec.units ?? []).map((unit, index) => contributeUnit(unit, index, spec))),
};
