// Which source in git becomes which file on the node.
import { z } from "zod";
import { AKS_DISTROS, DISTRO_ALIASES, PACKAGE_NAMES, resolveAlias } from "../basics/distros";
import { parse } from "../input/validate";
import { YamlDocument } from "../input/yaml";
import { findConflicts } from "../plan/conflicts";
import { formatProblem, refuse, throwIfAny } from "../basics/problems";
import { text } from "../spec/fields";
import { nodePath, permissions } from "../spec/files";
import { KEPT_BY_CUSTOM_IMAGES } from "./payload";

/** Tidies a path in the repository. The top is the empty path. */
export function repositoryPath(path: string): string {
  const names = path.split(/[\\/]/).filter((name) => name !== "" && name !== ".");
  return path.startsWith("/") || names.includes("..")
    ? refuse("must be a path inside the repository")
    : names.join("/");
}

const mappingSchema = z.strictObject({
  source: text(repositoryPath),
  path: nodePath,
  permissions: permissions.default("0744"),
  distros: z
    .array(z.enum([...AKS_DISTROS, ...DISTRO_ALIASES]).transform((name) => resolveAlias(name)))
    .min(1, "must name a distro; leave it out for all five")
    .default([...AKS_DISTROS]),
  keepOnCustomImage: z.boolean().default(false),
  literal: z.boolean().default(false),
});

const mapSchema = z.strictObject({
  version: z.literal("1", "must be 1").optional(),
  watch: text(repositoryPath),
  files: z.array(mappingSchema),
});

export type Mapping = z.output<typeof mappingSchema>;
export type SourceMap = z.output<typeof mapSchema>;

export function readSourceMap(file: string): SourceMap {
  const document = YamlDocument.read(file, (typed, resolved) =>
    typeof resolved === "number" ? typed : (resolved ?? undefined),
  );
  return document.interpret((value) => {
    const map = parse(mapSchema, value);
    const conflicts = AKS_DISTROS.flatMap((distro) => {
      const claims = map.files.flatMap(({ path, distros }, index) =>
        distros.includes(distro) ? [{ path, field: ["files", index, "path"] }] : [],
      );
      return findConflicts(claims, distro);
    });
    throwIfAny([...new Map(conflicts.map((problem) => [formatProblem(problem), problem])).values()]);
    return map;
  });
}

const SCRIPTS = "/opt/azure/containers";

export function agentBakerMap(): SourceMap {
  const perDistro = AKS_DISTROS.flatMap((distro) => {
    const folder = PACKAGE_NAMES[distro];
    const suffix = distro === "osguard" ? distro : folder;
    return [
      {
        source: `${folder}/cse_helpers_${suffix}.sh`,
        path: `${SCRIPTS}/provision_source_distro.sh`,
        distros: [distro],
      },
      {
        source: `${folder}/cse_install_${suffix}.sh`,
        path: `${SCRIPTS}/provision_installs_distro.sh`,
        distros: [distro],
      },
    ];
  });
  return parse(mapSchema, {
    watch: "parts/linux/cloud-init/artifacts",
    files: [
      { source: "cse_helpers.sh", path: `${SCRIPTS}/provision_source.sh` },
      { source: "cse_install.sh", path: `${SCRIPTS}/provision_installs.sh` },
      { source: "cse_config.sh", path: `${SCRIPTS}/provision_configs.sh` },
      { source: "cse_main.sh", path: `${SCRIPTS}/provision.sh` },
      { source: "cse_start.sh", path: KEPT_BY_CUSTOM_IMAGES, keepOnCustomImage: true },
      ...perDistro,
      { source: "init-aks-cloud.sh", path: `${SCRIPTS}/init-aks-cloud.sh` },
      { source: "kubelet.service", path: "/etc/systemd/system/kubelet.service", permissions: "0600" },
      {
        source: "reconcile-private-hosts.service",
        path: "/etc/systemd/system/reconcile-private-hosts.service",
        permissions: "0644",
      },
      {
        source: "configure-azure-network.sh",
        path: "/opt/azure-network/configure-azure-network.sh",
        permissions: "0755",
      },
      { source: "99-azure-network.rules", path: "/etc/udev/rules.d/99-azure-network.rules", permissions: "0644" },
    ],
  });
}
