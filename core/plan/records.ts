// All of a plan but its files and actions, as records of a name and a value. applier/common/plan.sh knows the same names.
import { toLines } from "../basics/formats";
import { keysOf } from "../basics/tree";
import { requiredServicesOf, UNIT_STATES, unitsOf } from "./plan";
import type { Download, Plan, Requirement } from "./plan";

/** The schema admits no quote or backslash in either. */
function curlConfig({ proxy, noProxy }: Download): string | undefined {
  return proxy && toLines(`proxy="${proxy}"`, ...(noProxy.length > 0 ? [`noproxy="${noProxy.join(",")}"`] : []));
}

type Value = string | number | boolean | readonly string[] | undefined;

/** A list gives a record for each item, and a switch gives one when it is on. */
const RECORDS = {
  "image-version": ({ hotfix }) => hotfix?.imageVersion,
  "custom-image": ({ hotfix }) => hotfix?.customImage,
  "hotfix-required": ({ hotfix }) => hotfix?.required,
  url: ({ hotfix }) => hotfix?.download?.url,
  query: ({ hotfix }) => hotfix?.download?.query,
  "curl-config": ({ hotfix }) => hotfix?.download && curlConfig(hotfix.download),
  "download-timeout": ({ hotfix }) => hotfix?.download?.timeoutSeconds,
  follow: ({ hotfix }) => hotfix?.download?.follow,
  enable: (plan) => unitsOf(plan, "enable"),
  "enable-in-background": (plan) => unitsOf(plan, "enable-in-background"),
  disable: (plan) => unitsOf(plan, "disable"),
  mask: (plan) => unitsOf(plan, "mask"),
  unmask: (plan) => unitsOf(plan, "unmask"),
  "required-service": requiredServicesOf,
  "kubelet-path": ({ requirements }) => requirements.flatMap((each) => (each.kind === "kubelet" ? each.paths : [])),
  controller: ({ controller }) => controller?.unit,
  launcher: ({ controller }) => controller?.viaLauncher,
  check: ({ healthCheck }) => healthCheck?.command,
  "check-timeout": ({ healthCheck }) => healthCheck?.timeoutSeconds,
  "lock-timeout": (plan) => plan.lockTimeoutSeconds,
  "recovery-unit": (plan) => plan.recoveryUnit,
  hold: ({ hold }) => hold && `${hold.id} ${hold.seconds}`,
  announce: (plan) => plan.announce,
  "booted-with": (plan) => plan.bootedWith,
  "owner-id": ({ owner }) => owner?.id,
  "owner-name": ({ owner }) => owner?.name,
  "former-owner": ({ owner }) => owner?.formerNames,
  release: ({ owner }) => owner?.isLeaving,
} satisfies Record<string, (plan: Plan) => Value>;

export type RecordName = keyof typeof RECORDS;
export type PlanRecord = readonly [name: RecordName, value: string];

export const RECORD_NAMES: readonly RecordName[] = keysOf(RECORDS);

export function toRecords(plan: Plan): PlanRecord[] {
  return RECORD_NAMES.flatMap((name) =>
    [RECORDS[name](plan)]
      .flat()
      .flatMap((value): PlanRecord[] => (value ? [[name, value === true ? "1" : String(value)]] : [])),
  );
}

/** Reads what a node is to have, and skips the records that only steer one run of the applier. */
export function fromRecords(records: readonly PlanRecord[]): Omit<Plan, "files" | "sections" | "actions"> {
  const all = (name: RecordName): string[] => records.flatMap((record) => (record[0] === name ? record[1] : []));
  const one = (name: RecordName): string | undefined => all(name)[0];
  const has = (name: RecordName): boolean => one(name) !== undefined;
  const when = <T>(name: RecordName, make: (value: string) => T): T | undefined => all(name).map(make)[0];
  const curlOption = (name: string): string | undefined =>
    new RegExp(`^${name}="(.*)"$`, "m").exec(one("curl-config") ?? "")?.[1];

  const kubelet: Requirement[] = has("kubelet-path") ? [{ kind: "kubelet", paths: all("kubelet-path") }] : [];
  return {
    units: UNIT_STATES.flatMap((state) => all(state).map((name) => ({ name, state }))),
    requirements: [...all("required-service").map((unit): Requirement => ({ kind: "service", unit })), ...kubelet],
    hotfix: {
      imageVersion: one("image-version"),
      customImage: has("custom-image"),
      required: has("hotfix-required"),
      download: when("url", (url) => ({
        url,
        query: one("query"),
        proxy: curlOption("proxy"),
        noProxy: curlOption("noproxy")?.split(",") ?? [],
        timeoutSeconds: Number(one("download-timeout")),
        follow: has("follow"),
      })),
    },
    controller: when("controller", (unit) => ({ unit, viaLauncher: has("launcher") })),
    healthCheck: when("check", (command) => ({ command, timeoutSeconds: Number(one("check-timeout")) })),
  };
}
