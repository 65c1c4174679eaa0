// Brings a saved stack and its machines back to life: see test/fixtures/release-0.2/README.md.
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { join } from "node:path";
import { exists, FIXTURES, link, read, STATE, write } from "../support/files";
import { until } from "../support/processes";
import type { Stack } from "../support/stack";
import { azureFor } from "./azure";
import { ControlPlane, isReady } from "./control-plane";
import { NO_CLOUD_INIT } from "./guest";
import type { Guest } from "./guest";
import { Host } from "./hosts";

export const RELEASES = ["0.1", "0.2"];

const RECOVERY_LINK = "/etc/systemd/system/multi-user.target.wants/aks-bootstrap-recover.service";

function layDown(root: string, disk) {
  for (const [path, { mode, content, link: text }] of Object.entries(disk)) {
    if (text) link(root, { [path]: text });
    else if (content !== undefined) write(root, { [path]: [Buffer.from(content, "latin1"), parseInt(mode, 8)] });
    else fs.mkdirSync(root + path, { recursive: true, mode: parseInt(mode, 8) });
  }
}

/** The saved machine never rebooted, so this boot must not roll its journal back, and what ran there has to run again. */
async function resume<Kind extends Guest>(guest: Kind, { [RECOVERY_LINK]: recovery, ...disk }) {
  layDown(guest.root, disk);
  await guest.withNetworkSysctls().boot();
  if (recovery) layDown(guest.root, { [RECOVERY_LINK]: recovery });
  await guest.sh(`cd /etc/systemd/system
    if [[ -e app.service ]]; then systemctl start app.service; fi
    if [[ -e ${STATE}/joined ]]; then systemctl start systemd-nspawn@kube1.service; fi
    if [[ -e ${STATE}/held ]]; then systemd-run bash ${STATE}/applier watch_hold ${STATE} "$(<${STATE}/held)"; fi`);
  return guest;
}

export class SavedStack {
  private readonly folder: string;

  constructor(release: string, name: "site" | "journals") {
    this.folder = join(FIXTURES, `release-${release}`, name);
  }

  json = (name: string) => JSON.parse(read(this.folder, `${name}.json`));

  /** Gives the stack the saved program, and puts its state back to the saved one. */
  async load(stack: Stack) {
    for (const name of ["index.js", "given.json"]) write(stack.folder, { [name]: read(this.folder, name) });
    await stack.must("stack", "import", "--force", "--file", join(this.folder, "state.json"));
  }

  async startCluster() {
    const { authority, objects } = this.json("cluster");
    const plane = await ControlPlane.start({ authority });
    // Release 0.1's manifests lacked the agent's group, without which its daemon keeps restarting by itself.
    const groups = btoa("system:bootstrappers:aks-bootstrap,system:bootstrappers:aks-flex-node");
    for (const { kind, data } of objects) if (kind === "Secret") data["auth-extra-groups"] = groups;
    await plane.apply(...objects);
    return plane;
  }

  /** Each answers at its saved address. */
  async startHosts(plane?: ControlPlane): Promise<Record<string, Host>> {
    const saved = Object.entries(this.json("machines")).filter(([, { address }]) => address);
    const hosts = saved.map(async ([name, { address, disk }]) => {
      const host = await resume(plane && (await plane.node(name)) ? plane.guest(name, {}, Host) : new Host(), disk);
      await host.sh(`ip address add ${address}/32 dev eth0`);
      execFileSync("ip", ["route", "replace", address, "via", host.address]);
      return [name, host];
    });
    return Object.fromEntries(await Promise.all(hosts));
  }

  /** Returns nothing if the stack has no pool. */
  async startAzure(stack: Stack, plane: ControlPlane) {
    if (!exists(this.folder, "azure.json")) return undefined;
    const [machines, { models, ...azure }] = [this.json("machines"), this.json("azure")];
    stack.editAzure((empty) => Object.assign(empty, azure));
    const arm = await azureFor(stack, (name) => resume(plane.guest(name, NO_CLOUD_INIT), machines[name].disk));
    const boots = Object.entries(machines)
      .filter(([, { vmId }]) => vmId)
      .map(([name, { vmId }]) => {
        const { vm, booted } = arm.add(models[name]);
        Object.assign(vm, { vmId });
        return booted;
      });
    await Promise.all(boots);
    return arm;
  }

  /** Everything, once each Node is Ready and each agent has signed in. */
  async startSite(stack: Stack, plane: ControlPlane) {
    const [hosts, arm] = await Promise.all([this.startHosts(plane), this.startAzure(stack, plane), this.load(stack)]);
    const instances = [...(arm?.vms.values() ?? [])].map(({ name, machine }) => [name, machine.guest]);
    const agents = Object.values(hosts).filter(({ root }) => exists(root, STATE, "joined"));
    await until("the Nodes", async () => (await plane.nodes()).every(isReady));
    await until("the agents", () => agents.every(({ root }) => exists(root, "agent-approved")));
    return { hosts, arm, machines: { ...hosts, ...Object.fromEntries(instances) } };
  }
}

/** What `look` finds on each machine, by its name. */
export async function onEach(machines: Record<string, Guest>, look: (guest: Guest, name: string) => unknown) {
  const found = Object.entries(machines).map(async ([name, guest]) => [name, await look(guest, name)]);
  return Object.fromEntries(await Promise.all(found));
}
