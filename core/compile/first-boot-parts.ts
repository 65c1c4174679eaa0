// The parts of a config that count only at a first boot. A running instance gets a change to one only by a reimage.
import { sha256 } from "../basics/bytes";
import { derive } from "../basics/marks";
import { NODE_PATHS } from "../basics/node-paths";
import { mapTree } from "../basics/tree";
import { userDataOf } from "../spec/user-data";
import type { CompiledSpec } from "./compile";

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
