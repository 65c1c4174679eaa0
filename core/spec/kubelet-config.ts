// `contract.kubeletConfig`. kubelet exits on a value of the wrong type, and ignores a field that it does not know.
import { z } from "zod";
import { isMarked } from "../basics/marks";
import { asWarnings } from "../basics/notices";
import type { Findings } from "../basics/notices";
import { collect, problemIf, refuse, startsWith } from "../basics/problems";
import type { Problem } from "../basics/problems";
import { isRecord, sortKeys } from "../basics/tree";
import { nearestName, parse } from "../input/validate";
import { checked, extraConfig, matching, scalar } from "./fields";
import { FIELD_ADDED, KUBELET_FIELDS } from "./kubelet-fields";
import type { KubeletFieldType } from "./kubelet-fields";
import { KNOWN_RELEASES, minorOf } from "./kubelet-releases";

type KubeletConfig = Record<string, unknown>;

export const KUBELET_CONFIG_HEADER: Readonly<Record<string, string>> = {
  apiVersion: "kubelet.config.k8s.io/v1beta1",
  kind: "KubeletConfiguration",
};

const mark = z.custom<string>(isMarked);
const decimal = z.string().regex(/^\d\.\d+$/);
const aSwitch = z.union([z.boolean(), mark], "must be true or false");

const SCHEMAS: Readonly<Record<KubeletFieldType, z.ZodType>> = {
  switch: aSwitch,
  text: scalar,
  duration: scalar.pipe(matching(/^(0|-?(\d+(\.\d+)?(ns|us|ms|s|m|h))+)$/, "must be a duration, such as 30s or 1h30m")),
  integer: z.union([z.int("must be a whole number"), mark], "must be a whole number, without quotes"),
  number: z.union([z.number(), decimal.transform(Number), mark], "must be a number"),
  texts: z.array(scalar),
  textMap: z.record(z.string(), scalar),
  switchMap: z.record(z.string(), aSwitch),
  list: z.array(z.unknown()),
  map: z.record(z.string(), z.unknown()),
};

/** The names that may come next, below the fields in `parent`. */
function namesIn(parent: readonly string[]): string[] {
  const paths = [...KUBELET_FIELDS.keys()].map((name) => name.split("."));
  const below = paths.filter((path) => startsWith(path, parent));
  return [...new Set(below.flatMap((path) => path[parent.length] ?? []))];
}

function normalise(value: unknown, path: readonly string[], problems: Problem[]): unknown {
  const isKnown = path.length === 0 || namesIn(path.slice(0, -1)).includes(path.at(-1) ?? "");
  // Whether an unknown field is a problem depends on the release, which is checked later.
  if (!isKnown || isMarked(value)) return value;
  const type = KUBELET_FIELDS.get(path.join("."));
  if (type) return collect(problems, path, () => parse(SCHEMAS[type], value));
  if (!isRecord(value)) return collect(problems, path, () => refuse("must be a map of fields"));
  return sortKeys(
    Object.fromEntries(Object.entries(value).map(([key, item]) => [key, normalise(item, [...path, key], problems)])),
  );
}

/** A whole file may be pasted in, with its header. */
export const kubeletConfig: z.ZodType<KubeletConfig, KubeletConfig> = extraConfig.transform(
  checked((given: KubeletConfig, problems) => {
    const { apiVersion: _apiVersion, kind: _kind, ...rest } = given;
    for (const [field, value] of Object.entries(KUBELET_CONFIG_HEADER)) {
      if ((given[field] ?? value) !== value && !isMarked(given[field]))
        problems.push({ path: [field], message: `must be ${value}, or left out` });
    }
    const config = normalise(rest, [], problems);
    return isRecord(config) ? config : {};
  }),
);

function findUnknown(value: unknown, parent: readonly string[]): Problem[] {
  if (!isRecord(value) || KUBELET_FIELDS.has(parent.join("."))) return [];
  const known = namesIn(parent);
  return Object.entries(value).flatMap(([name, item]) => {
    if (known.includes(name)) return findUnknown(item, [...parent, name]);
    const near = nearestName(name, known);
    const advice = near ? `the nearest is "${near}"` : "check the name against Kubernetes' reference";
    const message = `is not a field of KubeletConfiguration that we know, so kubelet would ignore it; ${advice}`;
    return [{ path: [...parent, name], message }];
  });
}

/** A release newer than those that we know may have more fields, so there an unknown one only warns. */
export function checkConfigAgainstRelease(config: KubeletConfig, version: string | undefined): Findings {
  const minor = minorOf(version);
  const inSpec = ({ path, message }: Problem): Problem => ({ path: ["contract", "kubeletConfig", ...path], message });
  const tooNew = Object.keys(config).flatMap((name) => {
    const added = FIELD_ADDED.get(name) ?? 0;
    const message = `is read from Kubernetes 1.${added} on, and this kubelet would ignore it`;
    return problemIf(minor !== undefined && minor < added, [name], message);
  });
  const unknown = findUnknown(config, []).map(inSpec);
  const mayBeNewer = isMarked(version) || (minor ?? 0) > Math.max(...KNOWN_RELEASES);
  return {
    problems: [...tooNew.map(inSpec), ...(mayBeNewer ? [] : unknown)],
    warnings: mayBeNewer ? asWarnings("unknown-name", unknown) : [],
  };
}
