// Three pools of an AKS cluster on one base: a mirror, a CA, sysctls, a timer and kubelet's settings.
import * as pulumi from "@pulumi/pulumi";
import { getAksCluster, NodeConfig, NodePool } from "pulumi-aks-bootstrap";

const settings = new pulumi.Config();
const cluster = getAksCluster({
  resourceGroupName: settings.require("resourceGroup"),
  name: settings.require("cluster"),
});

const base = new NodeConfig("base", {
  distro: "ubuntu",
  contract: {
    ...cluster.contract,
    bootstrapToken: settings.requireSecret("bootstrapToken"),
    kubeletConfig: { imageMaximumGCAge: "168h", serializeImagePulls: false },
  },
  provisioner: { kind: "aks" },
  registries: { "docker.io": { mirrors: ["https://mirror.example.com"] } },
  trustedCas: [settings.require("companyCa")],
  sysctls: { "net.core.somaxconn": 32768, "vm.max_map_count": 262144 },
  units: [
    { name: "prune.service", content: "[Service]\nType=oneshot\nExecStart=/usr/bin/journalctl --vacuum-time=7d\n" },
    { name: "prune.timer", enabled: true, content: "[Timer]\nOnCalendar=daily\n[Install]\nWantedBy=timers.target\n" },
  ],
});

const web = base.extend("web", { contract: { labels: { tier: "web" }, kubeletConfig: { maxPods: 60 } } });
const search = base.extend("search", {
  contract: { labels: { tier: "search" } },
  sysctls: { "vm.max_map_count": 1048576 },
});
const gpu = base.extend("gpu", {
  contract: { taints: ["sku=gpu:NoSchedule"], kubeletConfig: { cpuManagerPolicy: "static" } },
  provisioner: { gpu: { devicePlugin: true } },
});

const shared = {
  cluster,
  resourceGroupName: cluster.nodeResourceGroup,
  subnetId: settings.require("subnetId"),
  sshPublicKey: settings.require("sshPublicKey"),
  image: settings.require("image"),
};
new NodePool("web", { ...shared, config: web, vmSize: "Standard_D4s_v5", capacity: 3 });
new NodePool("search", { ...shared, config: search, vmSize: "Standard_E8s_v5", capacity: 3 });
new NodePool("gpu", { ...shared, config: gpu, vmSize: "Standard_NC24ads_A100_v4", capacity: 1 });
