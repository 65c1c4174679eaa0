// A fleet of real nodes, under a Deployment with a disruption budget.
import { STATE } from "../support/files";
import { ControlPlane } from "./control-plane";

const PROGRAM = `
  const cluster = { kubeconfig: given.kubeconfig };
  const { token } = new BootstrapToken("nodes", { cluster });
  const contract = { ...given.contract, bootstrapToken: token };
  const config = new NodeConfig("edge", { distro: "ubuntu", provisioner: { kind: "custom" }, contract, files: given.files });
  const fleet = new FlexFleet("edge", { config, cluster, hosts: given.hosts, ...given.args });
  exports.digests = Object.values(fleet.nodes).map((node) => node.configDigest);`;

/** A boot copies the setting to where it counts, as it does a kernel's command line. */
const AT_BOOT = {
  "/etc/tmpfiles.d/setting.conf": "C /run/setting - - - - /etc/setting\n",
  "/etc/setting": "the image's",
};

export const setting = (content: string) => ({ path: "/etc/setting", content, onChange: { reboot: true } });

/** `kind` is `Stack` or `DirectStack`. The Nodes are node-1 and so on, with one pod for each, of which one may be down. */
export async function startFleet(kind, count: number) {
  const plane = await ControlPlane.start();
  const hosts = await Promise.all(
    Array.from({ length: count }, (_, index) => plane.host(`NODE-${index + 1}`, AT_BOOT)),
  );
  const given = {
    kubeconfig: plane.kubeconfig(),
    contract: plane.contract,
    files: [],
    hosts: Object.fromEntries(hosts.map((host, index) => [`host-${index}`, host.connection])),
    args: {},
  };
  const stack = await kind.create(PROGRAM, { ...given, args: { canary: 0, maxUnavailable: count } });
  await stack.up();
  await plane.assertInService(count);
  await plane.deploy(count, count - 1);
  return { plane, hosts, stack, given };
}

export const inEffect = (hosts) => Promise.all(hosts.map((host) => host.sh("cat /run/setting")));
export const reboots = (hosts) => hosts.map((host) => host.reboots);
export const lastRuns = (hosts) => Promise.all(hosts.map((host) => host.sh(`stat -c %y ${STATE}/status`)));
