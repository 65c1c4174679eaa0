// A node in a folder on this machine. The cluster, its CA and its token are made up.
import { readFileSync } from "node:fs";
import * as pulumi from "@pulumi/pulumi";
import { FlexNode, NodeConfig } from "pulumi-aks-bootstrap";

const settings = new pulumi.Config();

const base = new NodeConfig("base", {
  distro: "ubuntu",
  contract: {
    apiServer: "demo.hcp.westus2.example.com",
    caCert: readFileSync("ca.crt", "utf8"),
    bootstrapToken: settings.getSecret("bootstrapToken") ?? "abcdef.0123456789abcdef",
  },
  provisioner: { kind: "custom" },
  files: [
    {
      path: "/etc/chrony.conf",
      content: `driftfile /var/lib/chrony/drift\nserver ${settings.get("ntpServer") ?? "ntp1.example.com"}\nmakestep 1 3\nrtcsync\n`,
      onChange: { restart: ["chrony.service"] },
    },
  ],
});

const config = base.extend("gpu", {
  contract: { labels: { team: settings.get("team") ?? "ml" }, taints: ["sku=gpu:NoSchedule"] },
  files: [
    { path: "/etc/sysctl.d/90-gpu.conf", content: `vm.max_map_count = ${settings.get("maxMapCount") ?? "262144"}\n` },
  ],
  nspawn: { additionalRequiredServices: ["ib_rdma_configure.service"] },
});

const node = new FlexNode("demo", {
  config,
  connection: { root: settings.get("folder") ?? "../../node" },
  healthCheck: { command: "grep -E '= [0-9]+$' etc/sysctl.d/90-gpu.conf || { echo 'not a number'; exit 1; }" },
});

export const customData: pulumi.Output<string> = config.customData;
export const changed: pulumi.Output<string[]> = node.changed;
