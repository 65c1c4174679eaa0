// `trustedCas`, each in the distro's own folder. That folder's action puts them into effect.
import { sha256 } from "../basics/bytes";
import type { Distro } from "../basics/distros";
import { derive } from "../basics/marks";
import { warningIf } from "../basics/notices";
import { textFile } from "../plan/plan";
import { filesFrom } from "./contributor";
import type { Contributor } from "./contributor";
import { ANY_DISTRO_CA, CA_FOLDERS } from "./setups";

/** A file is named by its digest, because Debian's tool rebuilds its links only when a name is added or removed. */
function pathsOf(certificate: string, distro: Distro): string[] {
  const id = derive([certificate], () => sha256(certificate).slice(0, 12));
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

export const trustedCas: Contributor = {
  reads: ["trustedCas", "distro"],
  contribute({ trustedCas: bundles = [], distro, provisioner }) {
    const certificates = new Set(bundles.flatMap((bundle) => bundle.split(/(?=-----BEGIN )/)));
    const files = [...certificates].flatMap((pem) => pathsOf(pem, distro).map((path) => textFile(path, "0644", pem)));
    const isFlex = provisioner?.kind === "flex";
    return {
      files: filesFrom("trustedCas", files),
      // containerd reads the trust store only once. Its containers run on through a restart.
      actions:
        files.length > 0 && !isFlex
          ? [{ kind: "try-restart", subject: "containerd.service", paths: files.map(({ path }) => path) }]
          : [],
      warnings: warningIf(
        files.length > 0 && isFlex,
        "not-in-worker",
        ["trustedCas"],
        "are trusted by the host and the flex agent, but the worker's containerd runs in a machine with a trust store of its own",
      ),
    };
  },
};
