// All of a plan but its files and actions, as records of a name and a value. applier/common/plan.sh knows the same names.
import { toLines } from "../basics/formats";
import { requiredServicesOf, UNIT_STATES, unitsOf } from "./plan";
import type { Download, Plan, Requirement } from "./plan";

export const RECORD_NAMES = [
  "image-version",
  "custom-image",
  "hotfix-required",
  "url",
  "query",
  "curl-config",
  "download-timeout",
  "follow",
  ...UNIT_STATES,
  "required-service",
  "kubelet-path",
  "controller",
  "launcher",
  "check",
  "check-timeout",
  "lock-timeout",
  "recovery-unit",
  "hold",
  "announce",
  "booted-with",
  "owner-id",
  "owner-name",
  "former-owner",
  "release",
] as const;

export type RecordName = (typeof RECORD_NAMES)[number];
export type PlanRecord = readonly [name: RecordName, value: string];

/** The schema admits no quote or backslash in either. */
function curlConfig({ proxy, noProxy }: Download): string | undefined {
  return proxy && toLines(`proxy="${proxy}"`, ...(noProxy.length > 0 ? [`noproxy="${noProxy.join(",")}"`] : []));
}

/** A list gives a record for each item, and a switch gives one when it is on. */
export function toRecords(plan: Plan): PlanRecord[] {
  const { hotfix, controller, healthCheck, owner, hold } = plan;
  const download = hotfix?.download;
  const values: Record<RecordName, string | number | boolean | readonly string[] | undefined> = {
    "image-version": hotfix?.imageVersion,
    "custom-image": hotfix?.customImage,
    "hotfix-required": hotfix?.required,
    url: download?.url,
    query: download?.query,
    "curl-config": download && curlConfig(download),
    "download-timeout": download?.timeoutSeconds,
    follow: download?.follow,
    enable: unitsOf(plan, "enable"),
    "enable-in-background": unitsOf(plan, "enable-in-background"),
    disable: unitsOf(plan, "disable"),
    mask: unitsOf(plan, "mask"),
    unmask: unitsOf(plan, "unmask"),
    "required-service": requiredServicesOf(plan),
    "kubelet-path": plan.requirements.flatMap((requirement) =>
      requirement.kind === "kubelet" ? requirement.paths : [],
    ),
    controller: controller?.unit,
    launcher: controller?.viaLauncher,
    check: healthCheck?.command,
    "check-timeout": healthCheck?.timeoutSeconds,
    "lock-timeout": plan.lockTimeoutSeconds,
    "recovery-unit": plan.recoveryUnit,
    hold: hold && `${hold.id} ${hold.seconds}`,
    announce: plan.announce,
    "booted-with": plan.bootedWith,
    "owner-id": owner?.id,
    "owner-name": owner?.name,
    "former-owner": owner?.formerNames,
    release: owner?.isLeaving,
  };
  return RECORD_NAMES.flatMap((name) =>
    [values[name]]
      .flat()
      .flatMap((value): PlanRecord[] => (value ? [[name, value === true ? "1" : String(value)]] : [])),
  );
}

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
    owner: when("owner-id", (id) => ({
      id,
      name: one("owner-name") ?? id,
      formerNames: all("former-owner"),
      isLeaving: has("release"),
    })),
    lockTimeoutSeconds: when("lock-timeout", Number),
    recoveryUnit: one("recovery-unit"),
    hold: when("hold", (value) => ({ id: value.replace(/ .*/, ""), seconds: Number(value.replace(/.* /, "")) })),
    announce: one("announce"),
    bootedWith: one("booted-with"),
  };
}
