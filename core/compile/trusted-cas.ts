// `trustedCas`, each in the distro's own folder. That folder's action puts them into effect.
import type { Distro } from "../basics/distros";
import { warning } from "../basics/notices";
import { textFile } from "../plan/plan";
import { filesFrom } from "./contributor";
import type { Contributor } from "./contributor";
import { shortDigest } from "./first-boot-parts";
import { ANY_DISTRO_CA, CA_FOLDERS } from "./setups";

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
