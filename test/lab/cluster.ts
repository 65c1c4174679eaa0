// A real control plane inside a guest, and what a real kubelet needs in order to run in a container.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { generateKeyPairSync } from "node:crypto";
import fs from "node:fs";
import { bootstrapManifests } from "../../core";
import { sha256 } from "../../core/basics/bytes";
import { selfSigned } from "../support/certificates";
import { scratch, write } from "../support/files";
import type { Tree } from "../support/files";
import { until } from "../support/processes";
import { contract } from "../support/specs";
import { Guest, IMAGE_ROOT, KUBERNETES, service } from "./guest";

const SERVER = "https://127.0.0.1:6443";
const KUBECTL = `kubectl --server ${SERVER} --certificate-authority /lab/ca.crt --token admin`;

export const IMAGE = "lab.test/busybox:1";
const CONTROLLERS =
  "csrapproving,csrsigning,deployment,replicaset,daemonset,disruption,serviceaccount,nodelifecycle," +
  "garbagecollector,root-ca-cert-publisher";

/** One image that holds only busybox, which serves as both the sandbox and the workload. */
export function busyboxImage() {
  const folder = scratch({ "root/bin/busybox": [fs.readFileSync(`${IMAGE_ROOT}/bin/busybox`), 0o755] });
  const layer = execFileSync("tar", ["-c", "-C", "root", "bin"], { cwd: folder, maxBuffer: Infinity });
  const config = {
    architecture: process.arch === "x64" ? "amd64" : "arm64",
    os: "linux",
    config: { Entrypoint: ["/bin/busybox", "sleep", "2147483647"] },
    rootfs: { type: "layers", diff_ids: [`sha256:${sha256(layer)}`] },
  };
  return { layer, config: Buffer.from(JSON.stringify(config)) };
}

function imageArchive() {
  const { layer, config } = busyboxImage();
  const folder = scratch();
  write(folder, {
    "layer.tar": layer,
    "config.json": config,
    "manifest.json": JSON.stringify([{ Config: "config.json", RepoTags: [IMAGE], Layers: ["layer.tar"] }]),
  });
  return execFileSync("tar", ["-c", "layer.tar", "config.json", "manifest.json"], { cwd: folder, maxBuffer: Infinity });
}

/** What an image must bring for pods to run: a container runtime that works inside a container, and a network plugin. */
function runtime(): Tree {
  const bridge = { type: "bridge", bridge: "pods", ipam: { type: "host-local", subnet: "198.19.0.0/24" } };
  return {
    "/etc/containerd/config.toml": `version = 2
[plugins."io.containerd.grpc.v1.cri"]
  sandbox_image = "${IMAGE}"
  disable_cgroup = true
  disable_apparmor = true
  restrict_oom_score_adj = true
  registry.config_path = "/etc/containerd/certs.d"
  cni.bin_dir = "/usr/lib/cni"
  containerd.runtimes.runc.runtime_type = "io.containerd.runc.v2"
  containerd.runtimes.runc.options = { NoNewKeyring = true, BinaryName = "/lab/runc" }
`,
    "/lab/runc": ['#!/bin/sh\nexec runc --rootless=true "$@"\n', 0o755],
    "/etc/cni/net.d/10-lab.conflist": JSON.stringify({ cniVersion: "1.0.0", name: "lab", plugins: [bridge] }),
    "/lab/image.tar": imageArchive(),
  };
}

/** A pod that fits only the sample's labels and taint, and is ready once it serves a page. */
export const DEPLOYMENT = {
  apiVersion: "apps/v1",
  kind: "Deployment",
  metadata: { name: "web" },
  spec: {
    selector: { matchLabels: { app: "web" } },
    template: {
      metadata: { labels: { app: "web" } },
      spec: {
        nodeSelector: { team: "ml" },
        tolerations: [{ key: "sku", value: "gpu", effect: "NoSchedule" }],
        automountServiceAccountToken: false,
        terminationGracePeriodSeconds: 1,
        containers: [
          {
            name: "web",
            image: IMAGE,
            command: [
              "/bin/busybox",
              "sh",
              "-c",
              "echo served by $HOSTNAME >/index.html; exec /bin/busybox httpd -f -h /",
            ],
            // A readiness probe would go on starting runc every second.
            startupProbe: {
              exec: { command: ["/bin/busybox", "wget", "-qO-", "http://127.0.0.1/"] },
              periodSeconds: 1,
              timeoutSeconds: 10,
              failureThreshold: 120,
            },
          },
        ],
      },
    },
  },
};

/** The control plane's files, which belong in `folder`. */
export function controlPlaneFiles(folder: string, address: string, { key, cert } = selfSigned(address)) {
  const { privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
  const admin = {
    clusters: [
      { name: "c", cluster: { server: `https://${address}:6443`, "certificate-authority": `${folder}/ca.crt` } },
    ],
    users: [{ name: "u", user: { token: "admin" } }],
    contexts: [{ name: "x", context: { cluster: "c", user: "u" } }],
    "current-context": "x",
  };
  return {
    "ca.crt": cert,
    "ca.key": key,
    "account.key": privateKey.export({ type: "pkcs1", format: "pem" }),
    "tokens.csv": "admin,admin,admin,system:masters\n",
    "admin.json": JSON.stringify(admin),
  };
}

export const controlPlaneCommands = (folder: string, data: string) => ({
  etcd: `etcd --data-dir ${data} --unsafe-no-fsync`,
  api:
    "kube-apiserver --etcd-servers http://127.0.0.1:2379 --enable-bootstrap-token-auth --authorization-mode Node,RBAC " +
    "--enable-admission-plugins NodeRestriction --advertise-address 198.18.0.1 --endpoint-reconciler-type none " +
    `--tls-cert-file ${folder}/ca.crt --tls-private-key-file ${folder}/ca.key --client-ca-file ${folder}/ca.crt ` +
    `--token-auth-file ${folder}/tokens.csv --service-account-issuer lab --service-account-key-file ${folder}/account.key ` +
    `--service-account-signing-key-file ${folder}/account.key`,
  controllers:
    `kube-controller-manager --kubeconfig ${folder}/admin.json --controllers ${CONTROLLERS} --leader-elect=false ` +
    `--node-monitor-period 1s --secure-port 0 ` +
    `--cluster-signing-cert-file ${folder}/ca.crt --cluster-signing-key-file ${folder}/ca.key --root-ca-file ${folder}/ca.crt`,
  scheduler: `kube-scheduler --kubeconfig ${folder}/admin.json --leader-elect=false --secure-port 0`,
});

export const KUBELET_FLAGS = {
  "container-runtime-endpoint": "unix:///run/containerd/containerd.sock",
  "cgroups-per-qos": false,
  "enforce-node-allocatable": "",
  "fail-swap-on": false,
  "eviction-hard": "memory.available<500Mi,nodefs.inodesFree<5%",
};

/** A guest, or a kind of guest, that can run pods, and has a kubelet at /opt/bin. */
export function nodeGuest<Kind extends Guest>(more: Tree, kind: new (tree: Tree, binds) => Kind = Guest) {
  const tree = {
    ...runtime(),
    // kubelet would try to set these machine-wide values, and the guest's /proc/sys must stay read-only.
    "/lab/1": "1\n",
    "/lab/10": "10\n",
    "/etc/systemd/system/lab-kernel.service": `[Unit]\nDefaultDependencies=no\nBefore=kubelet.service\n${service(
      "ln -sf /dev/null /dev/kmsg; cd /proc/sys; mount --bind /lab/1 vm/overcommit_memory; " +
        "mount --bind /lab/10 kernel/panic; mount --bind /lab/1 kernel/panic_on_oops",
    )}`,
    "/opt/bin/.keep": "",
  };
  const guest = new kind({ ...tree, ...more }, { "/kubernetes": KUBERNETES, "/var/lib/containerd": scratch() });
  fs.symlinkSync("/kubernetes/bin/kubelet", `${guest.root}/opt/bin/kubelet`);
  return guest.enable("lab-kernel");
}

/** A cluster of one guest, which runs the control plane too. */
export function labCluster() {
  const files = controlPlaneFiles("/lab", "127.0.0.1");
  const daemons = Object.entries(controlPlaneCommands("/lab", "/run/etcd"));
  const tree: Tree = Object.fromEntries([
    ...Object.entries(files).map(([name, content]) => [`/lab/${name}`, content]),
    ...daemons.map(([name, command]) => [
      `/etc/systemd/system/lab-${name}.service`,
      service(`exec /kubernetes/bin/${command}`, "Restart=always\nRestartSec=1"),
    ]),
  ]);
  return {
    contract: {
      ...contract,
      apiServer: SERVER,
      caCert: files["ca.crt"],
      kubeletFlags: { "node-ip": "127.0.0.1", "hostname-override": "lab-node", ...KUBELET_FLAGS },
    },
    guest: <Kind extends Guest>(more: Tree, kind?: new (tree: Tree, binds) => Kind) =>
      nodeGuest({ ...tree, ...more }, kind).enable(...daemons.map(([name]) => `lab-${name}`)),
  };
}

export async function kubectlApply(guest: Guest, ...items) {
  write(guest.root, { "/lab/apply.json": JSON.stringify({ apiVersion: "v1", kind: "List", items }) });
  await until("the API server", async () => (await guest.run(`${KUBECTL} apply -f /lab/apply.json`)).code === 0);
}

export const admit = (guest: Guest, token = contract.bootstrapToken!) =>
  kubectlApply(guest, ...bootstrapManifests(token));

export const kubectl = (guest: Guest, args: string) => guest.sh(`${KUBECTL} ${args}`);

/** Waits for an object of this kind that is Ready, and returns it. */
export function whenReady(guest: Guest, kind: string, name?: string) {
  const isReady = ({ metadata, status }) =>
    (name ?? metadata.name) === metadata.name &&
    status.conditions?.some((condition) => condition.type === "Ready" && condition.status === "True");
  return until(`a ready ${kind}`, async () =>
    JSON.parse(await kubectl(guest, `get ${kind} -o json`)).items.find(isReady),
  ).catch(async (error) => {
    const clues = await guest.run(`journalctl -n 30 -u kubelet -u systemd-nspawn@kube1; ${KUBECTL} get events`);
    throw new Error(`${error}\n${clues.output}`);
  });
}

/** Runs a Deployment, and returns the name of the node on which its pod is ready. */
export async function runDeployment(guest: Guest, image = IMAGE) {
  await guest.sh("ctr -n k8s.io images import /lab/image.tar");
  await kubectlApply(guest, JSON.parse(JSON.stringify(DEPLOYMENT).replace(IMAGE, image)));
  const { spec, status } = await whenReady(guest, "pod");
  assert.match(status.podIP, /^198\.19\.0\./);
  return spec.nodeName;
}
