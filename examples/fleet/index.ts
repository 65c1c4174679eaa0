// Three hosts behind a bastion, joined as flex nodes. A change reaches edge-1 first.
import * as pulumi from "@pulumi/pulumi";
import { BootstrapToken, FlexFleet, NodeConfig } from "pulumi-aks-bootstrap";

const settings = new pulumi.Config();
const login = { user: "ops", privateKey: settings.requireSecret("sshKey") };
const proxy = { ...login, host: "bastion.example.com" };
const cluster = { kubeconfig: settings.requireSecret("kubeconfig") };

const config = new NodeConfig("edge", {
  distro: "ubuntu",
  contract: {
    apiServer: settings.require("apiServer"),
    caCert: settings.require("caCert"),
    bootstrapToken: new BootstrapToken("edge", { cluster, rotateAfterDays: 90 }).token,
    kubernetesVersion: "1.34.3",
  },
  provisioner: { kind: "flex", clusterResourceId: settings.require("clusterResourceId") },
  nspawn: { additionalRequiredServices: ["ib_rdma_configure.service"] },
});

const fleet = new FlexFleet("edge", {
  config,
  cluster,
  drain: { deleteEmptyDirData: true },
  hosts: {
    "edge-1": { ...login, proxy, host: "edge-1.example.com" },
    "edge-2": { ...login, proxy, host: "edge-2.example.com" },
    "edge-3": { connection: { ...login, proxy, host: "edge-3.example.com" }, labels: { rack: "b" } },
  },
  canary: 1,
  maxUnavailable: "25%",
  agent: {
    version: settings.require("agentVersion"),
    sha256: settings.require("agentSha256"),
    upgrade: "rejoin",
  },
  // The first check runs before the join, when there is no agent yet.
  healthCheck: { command: "[ ! -e /etc/aks-flex-node/daemon-state.json ] || systemctl is-active aks-flex-node-agent" },
});

export const waves: FlexFleet["waves"] = fleet.waves;
