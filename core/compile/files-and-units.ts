// The spec's own files and units, and the actions that their `onChange` asks for.
import { isMarked } from "../basics/marks";
import { NODE_PATHS, UNITS } from "../basics/node-paths";
import { warningIf } from "../basics/notices";
import type { Findings } from "../basics/notices";
import { collect, problemIf } from "../basics/problems";
import type { FieldPath, Problem } from "../basics/problems";
import { withPrelude } from "../plan/actions";
import { PlanBudget } from "../plan/conflicts";
import { textFile } from "../plan/plan";
import type { Action, PlanFile, PlanUnit } from "../plan/plan";
import { checkContent } from "../spec/files";
import type { OnChange, UnitSpec } from "../spec/units";
import { DEFAULT_PROVISIONER } from "../spec/provisioners";
import type { Spec } from "../spec/schema";
import { isTemplate, templateOf } from "../spec/units";
import { combine } from "./contributor";
import type { ContributedFile, Contribution, Contributor } from "./contributor";
import { findUnread } from "./setups";
import { readContent } from "./sources";

/** What has the `onChange`: a file or a unit, with its files. */
interface Watched {
  readonly name: string;
  readonly field: FieldPath;
  readonly paths: readonly string[];
}

function contributeOnChange(onChange: OnChange, { name, field, paths }: Watched, { units = [] }: Spec): Contribution {
  const { run, restart = [], reload = [], reboot, drain = reboot } = onChange;
  const actions: Action[] = [];
  if (drain) actions.push({ kind: "drain", subject: "drain" });
  if (run !== undefined) actions.push({ kind: "run", subject: `onChange.run of ${name}`, script: withPrelude(run) });
  for (const subject of restart) actions.push({ kind: "restart", subject });
  for (const subject of reload) actions.push({ kind: "reload", subject });
  if (reboot) actions.push({ kind: "reboot", subject: "reboot" });
  const at = (...steps: FieldPath): FieldPath => [...field, "onChange", ...steps];
  const isOff = (unit: string): boolean =>
    units.some((each) => each.name === unit && (each.masked === true || each.enabled === false));
  return {
    actions: paths.length > 0 ? actions.map((action) => ({ ...action, paths })) : [],
    problems: [
      ...problemIf(reboot && !drain, at("drain"), "cannot be false with reboot, which needs a drain; leave it out"),
      ...problemIf(actions.length > 0 && paths.length === 0, at(), "has no effect without content or dropIns"),
      ...restart.flatMap((unit, index) =>
        problemIf(isOff(unit), at("restart", index), "would start a unit that this spec masks or disables"),
      ),
    ],
  };
}

export const files: Contributor = {
  reads: ["files"],
  contribute(spec, sources) {
    const problems: Problem[] = [];
    const budget = new PlanBudget();
    const parts = spec.files.map((file, index) => {
      const { path, permissions, secret, owner, onChange = {} } = file;
      const field = ["files", index];
      const read = (): Buffer => budget.spend(checkContent(readContent(file, sources)));
      // A file that cannot be read still has a path that may clash.
      const content = (budget.isSpent ? undefined : collect(problems, field, read)) ?? Buffer.alloc(0);
      const mode = permissions ?? (secret ? "0600" : "0644");
      // Content from a Pulumi secret is given its default mode outright, so that counts as a default too.
      const hasDefaultMode = mode === "0644" && (!permissions || secret);
      const planned: PlanFile = { path, mode, hasDefaultMode, owner, kind: secret ? "secret-file" : "file", content };
      return combine([
        { files: [{ file: planned, field: [...field, "path"] }], warnings: findUnread(path, [...field, "path"]) },
        contributeOnChange(onChange, { name: path, field, paths: [path] }, spec),
      ]);
    });
    return combine([...parts, { problems }]);
  },
};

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

function checkUnit(unit: UnitSpec, field: FieldPath, spec: Spec): Findings {
  const { contract, provisioner = DEFAULT_PROVISIONER, units = [] } = spec;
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
  const instances = (spec.units ?? []).map((each) => each.name).filter((each) => templateOf(each) === name);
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
