// `registries`, as containerd's hosts.toml. containerd reads it at each pull, so nothing restarts.
import { SETUP_REGISTRIES } from "../../applier/text";
import { toLines } from "../basics/formats";
import { NODE_PATHS } from "../basics/node-paths";
import { warningIf } from "../basics/notices";
import { textFile } from "../plan/plan";
import type { ContributedFile, Contributor } from "./contributor";
import { REGISTRIES_CHECK } from "./setups";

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
