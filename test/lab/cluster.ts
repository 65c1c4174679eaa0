// A real control plane inside a guest, and what a real kubelet needs in order to run in a container.
import { generateKeyPairSync } from "node:crypto";
import fs from "node:fs";
import { bootstrapManifests } from "../../core";
import { selfSigned } from "../support/certificates";
import { scratch } from "../support/files";
import type { Tree } from "../support/files";
import { until } from "../support/processes";
import { contract } from "../support/specs";
import { Guest, KUBERNETES, service } from "./guest";

const SERVER = "https://127.0.0.1:6443";
const KUBECTL = `kubectl --server ${SERVER} --certificate-authority /lab/ca.crt --token admin`;

export function labCluster() {
  const { key, cert } = selfSigned();
  const accountKey = generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({
    type: "pkcs1",
    format: "pem",
  });
  const daemon = (command: string) => service(`exec /kubernetes/bin/${command}`, "Restart=always\nRestartSec=1");
  const admin = {
    clusters: [{ name: "c", cluster: { server: SERVER, "certificate-authority": "/lab/ca.crt" } }],
    users: [{ name: "u", user: { token: "admin" } }],
    contexts: [{ name: "x", context: { cluster: "c", user: "u" } }],
    "current-context": "x",
  };
  const tree: Tree = {
    "/lab/ca.crt": cert,
    "/lab/ca.key": key,
    "/lab/account.key": accountKey,
    "/lab/tokens.csv": "admin,admin,admin,system:masters\n",
    "/lab/admin.json": JSON.stringify(admin),
    "/lab/manifests.json": JSON.stringify({
      apiVersion: "v1",
      kind: "List",
      items: bootstrapManifests(contract.bootstrapToken!),
    }),
    "/etc/systemd/system/lab-etcd.service": daemon("etcd --data-dir /run/etcd"),
    "/etc/systemd/system/lab-api.service": daemon(
      "kube-apiserver --etcd-servers http://127.0.0.1:2379 --enable-bootstrap-token-auth --authorization-mode Node,RBAC " +
        "--enable-admission-plugins NodeRestriction --advertise-address 198.18.0.1 --endpoint-reconciler-type none " +
        "--tls-cert-file /lab/ca.crt --tls-private-key-file /lab/ca.key --client-ca-file /lab/ca.crt " +
        "--token-auth-file /lab/tokens.csv --service-account-issuer lab --service-account-key-file /lab/account.key " +
        "--service-account-signing-key-file /lab/account.key",
    ),
    "/etc/systemd/system/lab-signer.service": daemon(
      "kube-controller-manager --kubeconfig /lab/admin.json --controllers csrapproving,csrsigning --leader-elect=false " +
        "--cluster-signing-cert-file /lab/ca.crt --cluster-signing-key-file /lab/ca.key",
    ),
    // kubelet would try to set these machine-wide values, and the guest's /proc/sys must stay read-only.
    "/lab/1": "1\n",
    "/lab/10": "10\n",
    "/etc/systemd/system/lab-kernel.service": `[Unit]\nDefaultDependencies=no\nBefore=kubelet.service\n${service(
      "ln -sf /dev/null /dev/kmsg; cd /proc/sys; mount --bind /lab/1 vm/overcommit_memory; " +
        "mount --bind /lab/10 kernel/panic; mount --bind /lab/1 kernel/panic_on_oops",
    )}`,
  };

  return {
    contract: {
      ...contract,
      apiServer: SERVER,
      caCert: cert,
      kubeletFlags: {
        "node-ip": "127.0.0.1",
        "hostname-override": "lab-node",
        "container-runtime-endpoint": "unix:///run/containerd/containerd.sock",
        "cgroups-per-qos": false,
        "enforce-node-allocatable": "",
        "fail-swap-on": false,
        "eviction-hard": "memory.available<500Mi,nodefs.inodesFree<5%",
      },
    },

    guest(more: Tree) {
      const guest = new Guest(
        { ...tree, ...more, "/opt/bin/.keep": "" },
        { "/kubernetes": KUBERNETES, "/var/lib/containerd": scratch() },
      );
      fs.symlinkSync("/kubernetes/bin/kubelet", `${guest.root}/opt/bin/kubelet`);
      return guest.enable("lab-etcd", "lab-api", "lab-signer", "lab-kernel");
    },

    /** Admits the token, and returns the Node once it has registered. */
    async joined(guest: Guest) {
      await until(
        "the API server",
        async () => (await guest.run(`${KUBECTL} apply -f /lab/manifests.json`)).code === 0,
      );
      const node = await until(
        "the node",
        async () => (await guest.run(`${KUBECTL} get node lab-node -o json`)).stdout,
      ).catch(async (error) => {
        throw new Error(`${error}\n${await guest.sh("journalctl -n 30 -u kubelet")}`);
      });
      return JSON.parse(node);
    },
  };
}
