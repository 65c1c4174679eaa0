// The custom provisioner: the files that kubelet needs, where AKS images keep them.
import { NODE_PATHS, UNITS } from "../node-paths";
import { textFile } from "../plan/plan";
import type { Contract } from "../spec/contract";
import type { CustomProvisioner } from "../spec/provisioners";
import { problemIf } from "../spec/rules";
import { toLines, toYaml } from "./formats";
import { kubeletFlags } from "./kubelet-flags";
import type { Rendered } from "./rendered";

function joinPairs(pairs: Readonly<Record<string, string>>, separator: string): string {
  return Object.entries(pairs)
    .map(([key, value]) => `${key}=${value}`)
    .join(separator);
}

/** The schema admits nothing that is special between double quotes, to systemd or to a shell. */
function environment(contract: Contract): string {
  const flags = kubeletFlags(contract, { "bootstrap-kubeconfig": NODE_PATHS.bootstrapKubeconfig });
  return toLines(`KUBELET_FLAGS="${joinPairs(flags, " ")}"`, `KUBELET_NODE_LABELS=${joinPairs(contract.labels, ",")}`);
}

function bootstrapKubeconfig({ apiServer, bootstrapToken }: Contract): string {
  return toYaml({
    apiVersion: "v1",
    kind: "Config",
    clusters: [{ name: "localcluster", cluster: { "certificate-authority": NODE_PATHS.caCert, server: apiServer } }],
    users: [{ name: "kubelet-bootstrap", user: { token: bootstrapToken } }],
    contexts: [{ name: "bootstrap-context", context: { cluster: "localcluster", user: "kubelet-bootstrap" } }],
    "current-context": "bootstrap-context",
  });
}

function unit(kubelet: string = "/usr/bin/env kubelet"): string {
  return toLines(
    "[Unit]",
    "Description=Kubelet",
    "Wants=network-online.target containerd.service",
    "After=network-online.target containerd.service",
    "StartLimitIntervalSec=0",
    "",
    "[Service]",
    "Environment=PATH=/opt/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
    `EnvironmentFile=${NODE_PATHS.kubeletEnvironment}`,
    `ExecStart=${kubelet} --node-labels=\${KUBELET_NODE_LABELS} $KUBELET_FLAGS`,
    "SyslogIdentifier=kubelet",
    "Restart=always",
    "RestartSec=2",
    "",
    "[Install]",
    "WantedBy=multi-user.target",
  );
}

export function renderCustom(
  contract: Contract,
  { kubeletUnit, kubeletPath, startKubelet }: CustomProvisioner,
): Rendered {
  return {
    files: [
      textFile(NODE_PATHS.kubeletEnvironment, "0600", environment(contract)),
      textFile(NODE_PATHS.bootstrapKubeconfig, "0600", bootstrapKubeconfig(contract)),
      textFile(NODE_PATHS.caCert, "0600", contract.caCert),
      ...(kubeletUnit ? [textFile(NODE_PATHS.kubeletUnit, "0644", unit(kubeletPath))] : []),
    ],
    settings: startKubelet ? { start: UNITS.kubelet } : {},
    problems: problemIf(
      kubeletPath && !kubeletUnit,
      ["provisioner", "kubeletPath"],
      "has no effect without kubeletUnit",
    ),
    warnings: [],
  };
}
