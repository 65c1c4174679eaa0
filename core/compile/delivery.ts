// One compiled spec gives a slightly different plan for each way of delivering it.
import { SETUP_ANNOUNCE } from "../../applier/text";
import { splitQuery, withArguments } from "../basics/formats";
import { UNITS } from "../basics/node-paths";
import { throwIfAny } from "../basics/problems";
import type { Problem } from "../basics/problems";
import type { Download, Plan } from "../plan/plan";
import type { Spec } from "../spec/schema";
import type { CompiledSpec } from "./compile";
import { firstBootParts, formatParts } from "./first-boot";
import { configDigest, nodeNameOf } from "./contract";
import { POOL_FACTS } from "./provisioners/aks";

const DOWNLOAD_SECONDS = 20;

/** What an `aks` spec leaves to its `NodePool`. Without one, these are problems. */
export function leftToPool({ spec: { provisioner } }: CompiledSpec): Problem[] {
  const missing = provisioner?.kind === "aks" ? POOL_FACTS.filter((field) => provisioner[field] === undefined) : [];
  const message = "is required, unless a NodePool fills it in";
  return missing.map((field) => ({ path: ["provisioner", field], message }));
}

/** For a running host: whole files, and the hotfix for every distro. */
export function hostPlan(compiled: CompiledSpec): Plan {
  throwIfAny(leftToPool(compiled));
  return { ...compiled.plan, sections: compiled.hotfix.everyDistro() };
}

/** On a node that is still being made no agent runs yet, and something else may yet install a required service. */
function beforeFirstStart(plan: Plan): Plan {
  return {
    ...plan,
    actions: plan.actions.filter(({ kind, subject }) => kind !== "try-restart" || subject !== UNITS.flexAgent),
    requirements: plan.requirements.filter(({ kind }) => kind !== "service"),
  };
}

/** For a folder that is to become an image. */
export function imagePlan(compiled: CompiledSpec): Plan {
  return beforeFirstStart(hostPlan(compiled));
}

function downloadOf({ hotfix, provisioner }: Spec): Download | undefined {
  if (hotfix?.url === undefined) return undefined;
  const nodeProxy = provisioner?.kind === "aks" ? provisioner.proxy : undefined;
  const { base, query } = splitQuery(hotfix.url);
  return {
    url: base,
    query,
    proxy: hotfix.proxy ?? nodeProxy?.httpsProxy,
    noProxy: !hotfix.proxy && nodeProxy?.httpsProxy ? nodeProxy.noProxy : [],
    timeoutSeconds: hotfix.timeoutSeconds ?? DOWNLOAD_SECONDS,
    follow: hotfix.follow,
  };
}

/** A flex worker keeps its certificate inside its machine, and has not been started by a first boot. */
function announceScript({ spec, plan }: CompiledSpec): string | undefined {
  const { contract, provisioner } = spec;
  if (!contract || provisioner?.kind === "flex") return undefined;
  const certificates = contract.kubeletFlags["cert-dir"] ?? "/var/lib/kubelet/pki";
  const args = [contract.apiServer, configDigest(plan, contract), certificates, nodeNameOf(spec) ?? ""];
  return withArguments(args, SETUP_ANNOUNCE);
}

/** For custom data: one distro's hotfix, by its delivery. */
export function bootPlan(compiled: CompiledSpec): Plan {
  const { spec, plan, hotfix } = compiled;
  const { actions, ...rest } = beforeFirstStart(plan);
  return {
    ...rest,
    // A new node runs no pods, so it needs no drain. Its files may have come with the image, and not be in effect yet.
    actions: actions
      .filter(({ kind }) => kind !== "drain")
      .map((action) => (action.kind === "setup" ? { ...action, paths: undefined } : action)),
    hotfix: plan.hotfix && { ...plan.hotfix, download: downloadOf(spec) },
    sections: hotfix.delivered ? [hotfix.delivered] : [],
    announce: announceScript(compiled),
    bootedWith: formatParts(firstBootParts(compiled)),
  };
}

/** For a pool's running instance: whole files, unless it follows a channel, whose hotfix may be newer than the spec's. */
export function instancePlan(compiled: CompiledSpec): Plan {
  const { spec, plan } = compiled;
  const { hotfix, sections } = bootPlan(compiled);
  return hotfix?.download?.follow
    ? { ...plan, hotfix, sections }
    : { ...plan, sections: compiled.hotfix.everyDistro().filter(({ distros }) => distros.includes(spec.distro)) };
}
