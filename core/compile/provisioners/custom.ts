// The custom provisioner: the files that kubelet needs, where AKS images keep them.
import type { Distro } from "../../basics/distros";
import { toLines, toYaml } from "../../basics/formats";
import { NODE_PATHS, UNITS } from "../../basics/node-paths";
import { problemIf, unlessRefused } from "../../basics/problems";
import { textFile } from "../../plan/plan";
import type { Contract } from "../../spec/contract";
import type { FileSpec } from "../../spec/files";
import type { CustomProvisioner } from "../../spec/provisioners";
import type { Spec } from "../../spec/schema";
import { filesFrom } from "../contributor";
import type { Contribution } from "../contributor";
import { readContent } from "../sources";
import type { Sources } from "../sources";
import { unitFiles } from "../files-and-units";
import { kubeletFlags, usersKubeletConfig } from "./kubelet";

function joinPairs(pairs: Readonly<Record<string, string>>, separator: string): string {
  return Object.entries(pairs)
    .map(([key, value]) => `${key}=${value}`)
    .join(separator);
}

/** The schema admits nothing that is special between double quotes, to systemd or to a shell. */
function environment(contract: Contract, config: unknown): string {
  const flags = kubeletFlags(contract, config, { "bootstrap-kubeconfig": NODE_PATHS.bootstrapKubeconfig });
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

const SEARCH_PATH = ["/opt/bin", "/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin"];

function execStart(kubelet: string = "/usr/bin/env kubelet"): string {
  return `ExecStart=${kubelet} --node-labels=\${KUBELET_NODE_LABELS} $KUBELET_FLAGS`;
}

function unit(kubeletPath: string | undefined): string {
  return toLines(
    "[Unit]",
    "Description=Kubelet",
    "Wants=network-online.target containerd.service",
    "After=network-online.target containerd.service",
    "StartLimitIntervalSec=0",
    "",
    "[Service]",
    `Environment=PATH=${SEARCH_PATH.join(":")}`,
    `EnvironmentFile=${NODE_PATHS.kubeletEnvironment}`,
    execStart(kubeletPath),
    "SyslogIdentifier=kubelet",
    "Restart=always",
    "RestartSec=2",
    "",
    "[Install]",
    "WantedBy=multi-user.target",
  );
}

/** On ACL the host's name settles late, and kubelet would register under the early one. */
const WAIT_FOR_HOSTNAME = `ExecStartPre=-/usr/bin/timeout 60 /bin/sh -c 'until [ ! -s /etc/hostname ] || grep -qixF "$$(uname -n)" /etc/hostname; do sleep 1; done'`;

/** An image's own drop-in, such as kubeadm's, may reset `ExecStart`. This one comes later, and sets it back. */
function dropIn(kubeletPath: string | undefined, distro: Distro): string {
  const missing = `kubelet is not installed at ${kubeletPath ?? "any place on the PATH"}. This unit keeps trying until it is.`;
  return toLines(
    "[Service]",
    `ExecStartPre=/bin/sh -c '[ -x "$$(command -v ${kubeletPath ?? "kubelet"})" ] || { echo "${missing}" >&2; exit 1; }'`,
    ...(distro === "acl" ? [WAIT_FOR_HOSTNAME] : []),
    "ExecStart=",
    execStart(kubeletPath),
  );
}

/** Whether this file of the spec is a drop-in that says how kubelet starts. Ours must not undo that. */
function startsKubeletItself(file: FileSpec, sources: Sources): boolean {
  if (!/\/systemd\/system\/kubelet\.service\.d\/[^/]+\.conf$/.test(file.path)) return false;
  // A file that cannot be read is reported where the spec's files are read.
  const text = unlessRefused(() => readContent(file, sources))?.toString() ?? "";
  return file.path === NODE_PATHS.kubeletDropIn || /^\s*ExecStart\s*=/m.test(text);
}

export function contributeCustom(
  contract: Contract,
  { kubeletUnit, kubeletPath, startKubelet }: CustomProvisioner,
  spec: Spec,
  sources: Sources,
): Contribution {
  const { distro, files, units = [] } = spec;
  const inUnits = units.flatMap((each) => unitFiles(each)).map(({ file }) => ({ ...file, secret: false }));
  const hasDropIn = kubeletUnit && ![...files, ...inUnits].some((file) => startsKubeletItself(file, sources));
  const usersConfig = usersKubeletConfig(contract, spec, sources);
  const isPathUnused = kubeletPath && !kubeletUnit;
  const candidates = kubeletPath ? [kubeletPath] : SEARCH_PATH.map((folder) => `${folder}/kubelet`);
  return {
    files: filesFrom("contract", [
      textFile(NODE_PATHS.kubeletEnvironment, "0600", environment(contract, usersConfig)),
      textFile(NODE_PATHS.bootstrapKubeconfig, "0600", bootstrapKubeconfig(contract)),
      textFile(NODE_PATHS.caCert, "0600", contract.caCert),
      ...(kubeletUnit ? [textFile(NODE_PATHS.kubeletUnit, "0644", unit(kubeletPath))] : []),
      ...(hasDropIn ? [textFile(NODE_PATHS.kubeletDropIn, "0644", dropIn(kubeletPath, distro))] : []),
    ]),
    units: startKubelet ? [{ name: UNITS.kubelet, state: "enable-in-background" }] : [],
    requirements: startKubelet && hasDropIn ? [{ kind: "kubelet", paths: candidates }] : [],
    problems: problemIf(isPathUnused, ["provisioner", "kubeletPath"], "has no effect without kubeletUnit"),
  };
}
