// The settings of the host that a spec has fields for: its kernel, CAs, registries and nspawn machines.
import { SETUP_REGISTRIES } from "../../applier/text";
import { hasReadOnlyUsr } from "../basics/distros";
import type { Distro } from "../basics/distros";
import { toLines } from "../basics/formats";
import { isMarked } from "../basics/marks";
import { DROP_IN_NAME, machineUnit, NODE_PATHS, UNITS } from "../basics/node-paths";
import { warning, warningIf } from "../basics/notices";
import { textFile } from "../plan/plan";
import type { PlanFile } from "../plan/plan";
import type { Spec } from "../spec/schema";
import { filesFrom } from "./contributor";
import type { ContributedFile, Contributor } from "./contributor";
import { shortDigest } from "./first-boot";
import { ANY_DISTRO_CA, CA_FOLDERS, REGISTRIES_CHECK } from "./setups";

/** kubelet sets these when it starts, or exits if it is to protect the kernel's defaults. */
const KUBELET_SYSCTLS: ReadonlyMap<string, string> = new Map([
  ["vm.overcommit_memory", "1"],
  ["vm.panic_on_oom", "0"],
  ["kernel.panic", "10"],
  ["kernel.panic_on_oops", "1"],
  ["kernel.keys.root_maxkeys", "1000000"],
  ["kernel.keys.root_maxbytes", "25000000"],
]);

function fileOfLines(field: "sysctls" | "kernelModules", lines: readonly string[]): ContributedFile[] {
  return lines.length > 0 ? filesFrom(field, [textFile(NODE_PATHS[field], "0644", toLines(...lines))]) : [];
}

/** Their folders' own actions put them into effect. */
export const kernel: Contributor = {
  reads: ["sysctls", "kernelModules"],
  contribute({ sysctls = {}, kernelModules = [], contract }) {
    const settings = Object.entries(sysctls).map(([key, value]) => `${key} = ${value}`);
    return {
      files: [...fileOfLines("sysctls", settings), ...fileOfLines("kernelModules", [...new Set(kernelModules)])],
      warnings: Object.entries(sysctls).flatMap(([key, value]) => {
        const needed = KUBELET_SYSCTLS.get(key) ?? value;
        const message = `will not hold: kubelet sets it to ${needed} when it starts. With protect-kernel-defaults, kubelet exits instead`;
        return warningIf(contract && needed !== value && !isMarked(value), "overwritten", ["sysctls", key], message);
      }),
    };
  },
};

/** A file is named by its digest, because Debian's tool rebuilds its links only when a name is added or removed. */
function caPathsOf(certificate: string, distro: Distro): string[] {
  const id = shortDigest(certificate);
  switch (distro) {
    case "ubuntu":
      return [`${CA_FOLDERS.debian}/aks-bootstrap-${id}.crt`];
    case "flatcar":
      return [`${CA_FOLDERS.flatcar}/aks-bootstrap-${id}.pem`];
    case "azurelinux":
    case "osguard":
    case "acl":
      return [`${CA_FOLDERS.redHat}/aks-bootstrap-${id}.crt`];
    case "other":
      return [CA_FOLDERS.debian, CA_FOLDERS.redHat].map((folder) => `${folder}/${id}-${ANY_DISTRO_CA}.crt`);
  }
}

/** Each goes into the distro's own folder, whose action puts it into effect. */
export const trustedCas: Contributor = {
  reads: ["trustedCas", "distro"],
  contribute({ trustedCas: bundles = [], distro, provisioner }) {
    const certificates = new Set(bundles.flatMap((bundle) => bundle.split(/(?=-----BEGIN )/)));
    const files = [...certificates].flatMap((pem) => caPathsOf(pem, distro).map((path) => textFile(path, "0644", pem)));
    if (files.length === 0) return {};
    const own = filesFrom("trustedCas", files);
    if (provisioner?.kind === "flex") {
      const message =
        "are trusted by the host and the flex agent, but the worker's containerd runs in a machine with a trust store of its own";
      return { files: own, warnings: [warning("not-in-worker", ["trustedCas"], message)] };
    }
    // containerd reads the trust store only once. Its containers run on through a restart.
    const paths = files.map(({ path }) => path);
    return { files: own, actions: [{ kind: "try-restart", subject: "containerd.service", paths }] };
  },
};

/** The schema admits nothing that is special between TOML's double quotes. */
function hostsToml(mirrors: readonly string[], caPath: string | undefined): string {
  const ca = caPath ? [`ca = "${caPath}"`] : [];
  const hosts = mirrors.flatMap((mirror) => [
    `[host."${mirror}"]`,
    'capabilities = ["pull", "resolve"]',
    // Without this, containerd would add another /v2 to such a path.
    ...(/\/v2\/./.test(mirror) ? ["override_path = true"] : []),
    ...ca,
  ]);
  // containerd 1.6 refuses a file that has no table of hosts.
  return toLines(...ca, ...(hosts.length > 0 ? hosts : ["[host]"]));
}

/** containerd reads its hosts.toml at each pull, so nothing restarts. */
export const registries: Contributor = {
  reads: ["registries"],
  contribute({ registries: given = {}, provisioner }) {
    const files = Object.entries(given).flatMap(([host, { mirrors = [], caCert }]): ContributedFile[] => {
      const folder = `${NODE_PATHS.registries}/${host}`;
      const ca = caCert === undefined ? [] : [textFile(`${folder}/ca.crt`, "0644", caCert)];
      if (mirrors.length + ca.length === 0) return [];
      const hosts = textFile(`${folder}/hosts.toml`, "0644", hostsToml([...new Set(mirrors)], ca[0]?.path));
      return [hosts, ...ca].map((file) => ({ file, field: ["registries", host] }));
    });
    const paths = files.map(({ file }) => file.path);
    // AKS's provisioning writes a config that reads them.
    const needsCheck = paths.length > 0 && (provisioner?.kind ?? "custom") === "custom";
    return {
      files,
      actions: needsCheck ? [{ kind: "setup", subject: REGISTRIES_CHECK[0], script: SETUP_REGISTRIES, paths }] : [],
      warnings: warningIf(
        paths.length > 0 && provisioner?.kind === "flex",
        "not-in-worker",
        ["registries"],
        "are written on the host, but the worker's containerd runs in a machine with files of its own, and will not use them",
      ),
    };
  },
};

const AFTER_UDEV = ["[Unit]", "Wants=systemd-udev-settle.service", "After=systemd-udev-settle.service"];

function orderingFiles({ nspawn, distro }: Spec): PlanFile[] {
  if (!nspawn?.additionalRequiredServices.length) return [];
  // The flex agent deletes a machine's drop-in folder under /etc at each repave, and its preflight
  // fails if one is there. Where /usr is read-only the agent cannot be installed, so /etc is safe.
  const folder = hasReadOnlyUsr(distro) ? NODE_PATHS.units : "/usr/local/lib/systemd/system";
  const dropIn = (unit: string, lines: readonly string[]): PlanFile =>
    textFile(`${folder}/${unit}.d/${DROP_IN_NAME}`, "0644", toLines(...AFTER_UDEV, ...lines));
  const required = nspawn.additionalRequiredServices.flatMap((service) => [`Requires=${service}`, `After=${service}`]);
  return [...nspawn.machines.map((machine) => dropIn(machineUnit(machine), required)), dropIn(UNITS.flexAgent, [])];
}

export const nspawn: Contributor = {
  reads: ["nspawn", "distro"],
  contribute: (spec) => ({
    files: filesFrom("nspawn", orderingFiles(spec)),
    requirements: spec.nspawn?.additionalRequiredServices.map((unit) => ({ kind: "service", unit })),
  }),
};
