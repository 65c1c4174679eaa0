// What counts only at a first boot: the user's own config, checks, and the parts that only a reimage can change.
import { sha256 } from "../basics/bytes";
import { usesIgnition } from "../basics/distros";
import { derive, isMarked } from "../basics/marks";
import { NODE_PATHS, UNITS } from "../basics/node-paths";
import { warning, warningIf } from "../basics/notices";
import type { Findings, Notice } from "../basics/notices";
import { collect, problemIf } from "../basics/problems";
import type { FieldPath } from "../basics/problems";
import { mapTree } from "../basics/tree";
import { cloudConfigPaths, ignitionPaths } from "../input/user-data";
import type { FileSpec } from "../spec/files";
import { userDataOf } from "../spec/schema";
import type { CompiledSpec } from "./compile";
import type { Contributor } from "./contributor";

function isOurs(path: string): boolean {
  return path.startsWith(`${NODE_PATHS.state}/`) || path === `${NODE_PATHS.units}/${UNITS.firstBoot}`;
}

/** Custom data carries the user's own config beside the plan, so here it only claims its paths. */
export const userData: Contributor = {
  reads: ["cloudConfig", "ignition", "distro"],
  contribute(spec) {
    const [own, other, pathsIn] = usesIgnition(spec.distro)
      ? (["ignition", "cloudConfig", ignitionPaths] as const)
      : (["cloudConfig", "ignition", cloudConfigPaths] as const);
    const text = userDataOf(spec)[own];
    const problems = problemIf(spec[other] !== undefined, [other], `is never read on ${spec.distro}; use ${own}`);
    const paths = text === undefined || isMarked(text) ? [] : (collect(problems, [own], () => pathsIn(text)) ?? []);
    for (const path of paths.filter(isOurs))
      problems.push({ path: [own], message: `${path} is one of the applier's own files` });
    return { claims: [...new Set(paths)].map((path) => ({ path, field: [own] })), problems };
  },
};

const NO_REBOOT = "is not done at a first boot, so on a new node this file takes effect only after a later reboot";
const UNDER_MOUNT =
  "may be hidden at a first boot, because Azure's temporary disk is mounted under /mnt afterwards; use another folder";

/** Finds what goes wrong only at a first boot. Azure creates the account `admin` after our files are written. */
export function checkFirstBoot({ spec }: CompiledSpec, admin?: string): Findings {
  const { files, units = [], provisioner, distro } = spec;
  const account = admin ?? (provisioner?.kind === "aks" ? provisioner.adminUsername : undefined) ?? "azureuser";
  const way = usesIgnition(distro)
    ? "from a unit that starts later"
    : "in cloudConfig's write_files, with defer: true and an owner";
  const isInHome = (path: string): boolean => path.startsWith(`/home/${account}/`);
  const inHome = `is written before the account ${account} is made, whose home would then be root's; write it ${way}`;
  const noOwner = `does not exist yet at a first boot; write the file ${way}`;
  const inOtherHome = `is written before new accounts are made. Unless the image has this one, its home will be root's; write it ${way}`;
  const where = (test: (file: FileSpec) => boolean, key: keyof FileSpec): FieldPath[] =>
    files.flatMap((file, index) => (test(file) ? [["files", index, key]] : []));
  const isInOtherHome = ({ path, owner }: FileSpec): boolean =>
    /^\/home\/[^/]+\//.test(path) && !isInHome(path) && owner === undefined;
  const isOwnedByAdmin = ({ path, owner }: FileSpec): boolean => !isInHome(path) && owner?.split(":")[0] === account;
  return {
    problems: [
      ...where(({ path }) => isInHome(path), "path").map((path) => ({ path, message: inHome })),
      ...where(isOwnedByAdmin, "owner").map((path) => ({ path, message: noOwner })),
    ],
    warnings: [
      ...Object.entries({ files, units }).flatMap(([field, list]) =>
        list.flatMap(({ onChange }, index) =>
          warningIf(onChange?.reboot, "not-at-first-boot", [field, index, "onChange", "reboot"], NO_REBOOT),
        ),
      ),
      ...where(isInOtherHome, "path").map((path) => warning("before-accounts", path, inOtherHome)),
      ...where(({ path }) => path.startsWith("/mnt/"), "path").map((path) => warning("under-mount", path, UNDER_MOUNT)),
    ],
  };
}

/** Only custom data carries these. */
export function findFirstBootOnly({ spec }: CompiledSpec): Notice[] {
  const message = "has no effect here, because only a first boot from custom data reads it";
  const given = (["cloudConfig", "ignition"] as const).filter((field) => spec[field] !== undefined);
  return given.map((field) => warning("no-effect", [field], message));
}

/** A digest of each part, by the part's name in the spec. */
export type FirstBootParts = Readonly<Record<string, string>>;

/**
 * Each provisioner's config, and its fields that are not among those parts: labels and taints reach a Node through the
 * cluster, and a node that has joined has no use for a token.
 */
const PROVISIONERS = {
  aks: {
    path: NODE_PATHS.controllerConfig,
    others: [
      "bootstrapping_config.tls_bootstrapping_token",
      "kubelet_config.kubelet_node_labels",
      "kubelet_config.kubelet_flags.--register-with-taints",
    ],
  },
  flex: { path: NODE_PATHS.flexConfig, others: ["azure", "node.labels", "node.taints"] },
};

function provisionerText({ spec: { provisioner }, plan }: CompiledSpec): string | undefined {
  if (!provisioner || provisioner.kind === "custom") return undefined;
  const { path, others } = PROVISIONERS[provisioner.kind];
  const file = plan.files.find((each) => each.path === path);
  const isOther = (field: string): boolean => others.some((other) => `${field}.`.startsWith(`${other}.`));
  const leaves: string[] = [];
  mapTree(file && JSON.parse(file.content.toString()), (value, field) => {
    // An empty map or list is a value too: to the controller, an empty map may turn a feature on.
    const isLeaf = typeof value !== "object" || Object.keys(value ?? {}).length === 0;
    if (isLeaf && !isOther(field.join("."))) leaves.push(JSON.stringify([field, value]));
    return value;
  });
  return file && leaves.join();
}

export function shortDigest(text: string): string {
  return derive([text], () => sha256(text).slice(0, 12));
}

export function firstBootParts(compiled: CompiledSpec): FirstBootParts {
  const texts = { ...userDataOf(compiled.spec), provisioner: provisionerText(compiled) };
  return Object.fromEntries(Object.entries(texts).flatMap(([name, text]) => (text ? [[name, shortDigest(text)]] : [])));
}

/** The fields from which the provisioner's part is made, so that a change to it can be named. */
export function firstBootFields({ spec: { contract, provisioner } }: CompiledSpec): FirstBootParts {
  if (!contract || !provisioner || provisioner.kind === "custom") return {};
  const { apiServer, caCert, clusterDns, kubernetesVersion, kubeletFlags } = contract;
  const sections = {
    contract: { apiServer, caCert, clusterDns, kubernetesVersion, kubeletFlags },
    provisioner: provisioner.kind === "aks" ? provisioner : { extraConfig: provisioner.extraConfig },
  };
  const digests: Record<string, string> = {};
  for (const [section, values] of Object.entries(sections)) {
    for (const [name, value] of Object.entries(values))
      digests[`${section}.${name}`] = shortDigest(JSON.stringify([value]));
  }
  return digests;
}

export function formatParts(parts: FirstBootParts): string {
  return Object.entries(parts)
    .map((part) => part.join("="))
    .join(" ");
}

export function parseParts(text: string): FirstBootParts {
  return Object.fromEntries(Array.from(text.matchAll(/(\w+)=(\w+)/g), ([, name = "", digest = ""]) => [name, digest]));
}

export function changedParts(had: FirstBootParts, wanted: FirstBootParts): string[] {
  return Object.keys({ ...had, ...wanted }).filter((name) => had[name] !== wanted[name]);
}
