// A real control plane for several guests. It runs in the tests' own network namespace.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import type { ChildProcess } from "node:child_process";
import { once } from "node:events";
import { request } from "node:https";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { atEnd } from "../support/cleanup";
import { scratch, TOP, write } from "../support/files";
import type { Tree } from "../support/files";
import { must, run, until } from "../support/processes";
import { contract } from "../support/specs";
import { controlPlaneCommands, controlPlaneFiles, DEPLOYMENT, KUBELET_FLAGS, nodeGuest } from "./cluster";
import { Gateway } from "./gateway";
import { Guest, KUBERNETES } from "./guest";
import { Host } from "./hosts";

const ADDRESS = "198.18.0.1";
const SERVER = `https://${ADDRESS}:6443`;
const KUBECTL = join(KUBERNETES, "bin/kubectl");

/** Both are the same user, who has only the rights that the docs ask for. */
export const CREDENTIALS = ["first-credential-of-pulumi", "second-credential-of-pulumi"];

export const isReady = ({ status }) =>
  Boolean(status.conditions?.some((condition) => condition.type === "Ready" && condition.status === "True"));

export class ControlPlane {
  private readonly folder = scratch();
  private readonly daemons: ChildProcess[] = [];
  private readonly files;
  readonly gateway: Gateway;
  readonly adminFile = join(this.folder, "admin.json");
  /** Its kubelet renews the Lease every second. */
  readonly contract;

  private constructor(authority) {
    this.files = controlPlaneFiles(this.folder, ADDRESS, authority);
    this.gateway = new Gateway(new URL(SERVER), this.files["ca.crt"], this.files["ca.key"]);
    this.contract = {
      ...contract,
      apiServer: SERVER,
      caCert: this.files["ca.crt"],
      kubeletFlags: KUBELET_FLAGS,
      kubeletConfig: { nodeLeaseDurationSeconds: 4, nodeStatusUpdateFrequency: "2s" },
    };
  }

  /** `authority` is the `key` and `cert` of its CA, which is new by default. */
  static async start({ controllers = true, authority = undefined } = {}) {
    const plane = new ControlPlane(authority);
    const { folder, files } = plane;
    atEnd(() => plane.stop());
    execFileSync("ip", ["address", "replace", `${ADDRESS}/32`, "dev", "lo"]);
    write(folder, {
      ...files,
      "tokens.csv": files["tokens.csv"] + CREDENTIALS.map((token) => `${token},pulumi,pulumi\n`).join(""),
    });
    const commands = controlPlaneCommands(folder, join(folder, "etcd"));
    plane.launch(commands.etcd, commands.api);
    await until("the API server", () => plane.isUp());
    if (controllers) plane.launch(commands.controllers, commands.scheduler);
    await plane.gateway.listen();
    await plane.kubectl(`apply -f ${TOP}/examples/cluster-rights.yaml`);
    for (const role of ["aks-bootstrap-rollout", "aks-bootstrap-token"])
      await plane.kubectl(`create clusterrolebinding ${role} --clusterrole ${role} --user pulumi`);
    await plane.kubectl("create rolebinding token -n kube-system --role aks-bootstrap-token --user pulumi");
    return plane;
  }

  private launch(...commands: string[]) {
    for (const [program, ...args] of commands.map((command) => command.split(" ")))
      this.daemons.push(spawn(join(KUBERNETES, "bin", program), args, { stdio: "ignore", env: { GOGC: "300" } }));
  }

  /** `/readyz` answers in plain text. */
  private async isUp() {
    const sent = request(`${SERVER}/readyz`, { headers: { authorization: "Bearer admin" }, ca: this.files["ca.crt"] });
    const [reply] = await once(sent.end(), "response").catch(() => []);
    return reply?.resume().statusCode === 200;
  }

  /** Ends the guests and forgets what they ran, which is much cheaper than a new control plane. */
  async clear() {
    await Guest.stopAll();
    this.gateway.reset();
    await this.kubectl("delete deployments,replicasets,pdb,pods,nodes,csr --all --force");
  }

  async stop() {
    await Guest.stopAll();
    this.gateway.close();
    for (const daemon of this.daemons.splice(0)) if (daemon.kill("SIGKILL")) await once(daemon, "exit");
  }

  /** Through the gateway, and by an exec plugin, as kubelogin is one. */
  kubeconfig(token = CREDENTIALS[0]) {
    const apiVersion = "client.authentication.k8s.io/v1beta1";
    const credential = JSON.stringify({ apiVersion, kind: "ExecCredential", status: { token: "%s" } });
    const exec = {
      apiVersion,
      command: "sh",
      args: ["-c", 'printf "$0" "$TOKEN"', credential],
      env: [{ name: "TOKEN", value: token }],
    };
    const cluster = { server: this.gateway.url, "certificate-authority-data": btoa(this.files["ca.crt"]) };
    return JSON.stringify({
      clusters: [{ name: "lab", cluster }],
      users: [{ name: "pulumi", user: { exec } }],
      contexts: [{ name: "lab", context: { cluster: "lab", user: "pulumi" } }],
      "current-context": "lab",
    });
  }

  private kubectlArgs = (args: string) => [
    "--kubeconfig",
    this.adminFile,
    "--cache-dir",
    this.folder,
    ...args.split(" "),
  ];
  tryKubectl = (args: string) => run(KUBECTL, this.kubectlArgs(args));
  kubectl = (args: string, input?: string) => must(KUBECTL, this.kubectlArgs(args), { input });
  apply = (...items) => this.kubectl("apply -f -", JSON.stringify({ apiVersion: "v1", kind: "List", items }));

  /** Much cheaper than kubectl, so it can be sampled. */
  async request(path: string, { token = "admin", method = "GET", body = undefined } = {}) {
    const headers = { authorization: `Bearer ${token}`, "content-type": "application/merge-patch+json" };
    const sent = request(SERVER + path, { method, headers, ca: this.files["ca.crt"] }).end(
      body && JSON.stringify(body),
    );
    const [reply] = await once(sent, "response");
    return { code: reply.statusCode, body: await json(reply) };
  }

  nodes = async () => (await this.request("/api/v1/nodes")).body.items;
  node = async (name: string) => (await this.nodes()).find(({ metadata }) => metadata.name === name);
  pods = async () => (await this.request("/api/v1/pods")).body.items;
  readyPods = async () => (await this.pods()).filter((pod) => isReady(pod) && !pod.metadata.deletionTimestamp);

  /** Whether the API server takes this bootstrap token for one. */
  accepts = async (token: string) =>
    (await this.request("/apis/certificates.k8s.io/v1/certificatesigningrequests", { token })).code === 200;

  guest<Kind extends Guest>(hostname: string, tree: Tree, kind?: new (tree: Tree, binds) => Kind) {
    return nodeGuest({ "/etc/hostname": `${hostname}\n`, ...tree }, kind).routeTo(ADDRESS);
  }

  async host(hostname: string, tree: Tree = {}) {
    const host = await this.guest(hostname, tree, Host).boot();
    await host.sh("ctr -n k8s.io images import /lab/image.tar");
    return host;
  }

  /** Runs the sample Deployment under a disruption budget. */
  async deploy(replicas: number, minAvailable: number) {
    const { selector } = DEPLOYMENT.spec;
    await this.apply(
      { ...DEPLOYMENT, spec: { ...DEPLOYMENT.spec, replicas } },
      {
        apiVersion: "policy/v1",
        kind: "PodDisruptionBudget",
        metadata: { name: "web-budget" },
        spec: { selector, minAvailable },
      },
    );
    await until("the pods", async () => (await this.readyPods()).length === replicas);
  }

  /** The fewest ready pods, and the most Nodes out of service, that were seen during `work`. */
  async sampled(
    pods: number,
    work: () => Promise<unknown>,
    isOut = (node) => node.spec.unschedulable || !isReady(node),
  ) {
    await until("the pods", async () => (await this.readyPods()).length === pods);
    const seen = { fewestPods: pods, mostOut: 0 };
    let isDone = false;
    const running = work().finally(() => (isDone = true));
    for (running.catch(() => undefined); !isDone; await sleep(200)) {
      seen.mostOut = Math.max(seen.mostOut, (await this.nodes()).filter(isOut).length);
      seen.fewestPods = Math.min(seen.fewestPods, (await this.readyPods()).length);
    }
    await running;
    return seen;
  }

  /** It changes whenever a pod is replaced or restarted. */
  containers = async () =>
    (await this.pods()).map(({ metadata, status }) => [metadata.uid, status.containerStatuses[0].containerID]);

  async assertInService(count: number) {
    const states = (await this.nodes()).map((node) => [
      isReady(node),
      node.spec.unschedulable,
      node.metadata.annotations["aks-bootstrap/cordoned"],
    ]);
    assert.deepEqual(states, Array(count).fill([true, undefined, undefined]));
  }
}
