// A host with a setting that counts only after a boot, and no cluster.
import { exists, STATE } from "../support/files";
import { Host } from "./hosts";

const PROGRAM = `
  const files = [{ path: "/etc/setting", content: given.content, onChange: { reboot: true, ...given.onChange } }];
  const config = new NodeConfig("edge", { distro: "ubuntu", files });
  exports.skipped = new FlexNode("edge-1", { config, connection: given.connection, ...given.args }).skipped;`;

/** `kind` is `Stack` or `DirectStack`. */
export async function rebootingHost(kind, more = {}) {
  const tree = {
    "/etc/tmpfiles.d/setting.conf": "C /run/setting - - - - /etc/setting\n",
    "/etc/setting": "the host's",
  };
  const host = await new Host(tree).boot();
  const stack = await kind.create(PROGRAM, { connection: host.connection, content: "one", ...more });
  const observe = async () => [await host.sh("cat /run/setting"), host.reboots, exists(host.root, STATE, "journal")];
  return { host, stack, observe };
}
