import assert from "node:assert/strict";
import { renderCustomData } from "../../core";
import { hostArgsSchema } from "../../components/flex/flex-node-args";
import { parse } from "../../core/input/validate";
import { aks, filesOf, flex, refusal, sample, warningsOf, withContract } from "../support/specs";

const stock = (provisioner = {}, contract = {}, rest = {}) => ({
  ...withContract(contract),
  provisioner: { ...aks, ...provisioner },
  ...rest,
});
const configOf = (...changes) =>
  JSON.parse(filesOf(stock(...changes))["/opt/azure/containers/aks-node-controller-config.json"].content);
const flagsOf = (...changes) => configOf(...changes).kubelet_config.kubelet_flags;

describe("the aks provisioner", () => {
  const PAUSE = "mcr.microsoft.com/oss/v2/kubernetes/pause:3.6";

  it("names the pause image, and below 1.34 and 1.33 the downloads for the size's architecture", () => {
    const downloads = (kubernetesVersion, vmSize = aks.vmSize) =>
      configOf({ vmSize }, { kubernetesVersion }).kube_binary_config;
    assert.deepEqual(downloads("1.34.3"), { pod_infra_container_image_url: PAUSE });
    assert.deepEqual(Object.keys(downloads("1.33.4")), ["kube_binary_url", "pod_infra_container_image_url"]);
    assert.deepEqual(downloads("1.32.7", "Standard_D4pds_v5"), {
      kube_binary_url: "https://packages.aks.azure.com/kubernetes/v1.32.7/binaries/kubernetes-node-linux-arm64.tar.gz",
      linux_credential_provider_url:
        "https://packages.aks.azure.com/cloud-provider-azure/v1.32.5/binaries/azure-acr-credential-provider-linux-arm64-v1.32.5.tar.gz",
      pod_infra_container_image_url: PAUSE,
    });
    for (const size of ["Standard_NP10s", "Standard_DS2_v2_Promo", "Standard_E8-4ds_v5"])
      assert.match(downloads("1.32.7", size).kube_binary_url, /amd64/);
  });

  it("lets kubelet pull from a private registry, and gives the node kube-proxy's label", () => {
    assert.deepEqual(
      Object.keys(flagsOf()).filter((flag) => flag.includes("credential")),
      ["--image-credential-provider-bin-dir", "--image-credential-provider-config"],
    );
    assert.ok("--azure-container-registry-config" in flagsOf({}, { kubernetesVersion: "1.28.5" }));
    assert.equal(
      configOf({ resourceGroup: "rg(prod)" }).kubelet_config.kubelet_node_labels["kubernetes.azure.com/cluster"],
      "rg-prod",
    );
  });

  it("reserves for kubelet by the size and the number of pods, unless the user has", () => {
    const reserved = (vmSize, kubeletFlags = {}, extraConfig = {}) =>
      flagsOf({ vmSize, extraConfig }, { kubeletFlags })["--kube-reserved"];
    assert.equal(reserved("Standard_D2s_v5"), "cpu=100m,memory=1024Mi");
    assert.equal(reserved("Standard_D4s_v5", { "max-pods": 30 }), "cpu=140m,memory=650Mi");
    assert.equal(reserved("Standard_NC64as_T4_v3"), "cpu=740m,memory=2250Mi");
    assert.equal(reserved(aks.vmSize, { "kube-reserved": null }), undefined);
    assert.equal(reserved(aks.vmSize, { "reserved-memory": "0:memory=1Gi" }), undefined);
    assert.equal(
      reserved(aks.vmSize, {}, { kubelet_config: { kubelet_config_file_config: { kube_reserved: {} } } }),
      undefined,
    );
  });

  it("lets extraConfig keep what it had to supply before there were defaults", () => {
    const extraConfig = {
      kube_binary_config: { pod_infra_container_image_url: "mine" },
      kubelet_config: {
        kubelet_flags: { "--kube-reserved": "cpu=1" },
        kubelet_node_labels: { "kubernetes.azure.com/cluster": "x" },
      },
      gpu_config: { enable_managed_gpu: true },
    };
    const config = configOf({ extraConfig, gpu: { devicePlugin: true } });
    assert.deepEqual(
      [config.kube_binary_config.pod_infra_container_image_url, config.kubelet_config.kubelet_flags["--kube-reserved"]],
      ["mine", "cpu=1"],
    );
  });

  it("does what the GPU options say, and needs no route table", () => {
    assert.equal(
      configOf({ gpu: { devicePlugin: true, instanceProfile: "mig1G" } }).gpu_config.enable_managed_gpu,
      true,
    );
    assert.equal(configOf({ gpu: { instanceProfile: "mig1G" } }).gpu_config.gpu_instance_profile, "MIG1g");
    assert.equal(configOf({ gpu: { installDriver: false } }).gpu_config.enable_nvidia, false);
    assert.equal(
      configOf({ gpu: { devicePlugin: true } }, {}, { distro: "acl" }).gpu_config.enable_managed_gpu,
      undefined,
    );
    assert.deepEqual(configOf({ kind: "AKS", routeTable: undefined }).cluster_config.cluster_network_config, {
      vnet_name: "vnet",
    });
  });

  const withFile = (path) => stock({}, {}, { files: [{ path, content: "" }] });
  for (const { spec, warning } of [
    { spec: withFile("/etc/containerd/config.toml"), warning: /^files\[0\].path: .*overwrites.*certs.d.*--config/ },
    { spec: withFile("/etc/default/kubelet"), warning: /overwrites.*contract.kubeletFlags/ },
    { spec: withFile("/etc/systemd/system/kubelet.service.d/10-tlsbootstrap.conf"), warning: /another name/ },
    {
      spec: stock({ gpu: { installDriver: false, devicePlugin: true } }),
      warning: /devicePlugin: has no effect with installDriver/,
    },
    {
      spec: stock({ gpu: { installDriver: false, instanceProfile: "MIG1g" } }),
      warning: /instanceProfile: has no effect/,
    },
    { spec: stock({ gpu: { devicePlugin: true } }, {}, { distro: "flatcar" }), warning: /has no effect on flatcar/ },
    { spec: stock({ vnetCniPluginsUrl: "https://a/b.tgz" }), warning: /without networkPlugin: azure/ },
    { spec: stock({ proxy: { noProxy: ["a"] } }), warning: /without httpProxy or httpsProxy/ },
  ]) {
    it(`warns with ${warning.source.replaceAll("\\", "")}`, () => assert.match(warningsOf(spec).join("\n"), warning));
  }

  it("has no warning for a plain spec", () => assert.deepEqual(warningsOf(stock()), []));
});

describe("the flex provisioner", () => {
  const edge = (contract = {}, provisioner = {}, files = sample.files) => ({
    ...withContract({ kubeletFlags: { "node-ip": "10.1.0.4" }, ...contract }),
    provisioner: { ...flex, ...provisioner },
    files,
  });
  const withFile = (path) => edge({}, {}, [{ path, content: "" }]);

  for (const { spec, warning } of [
    ...["max-pods", "v", "image-gc-high-threshold", "image-gc-low-threshold"].map((flag) => ({
      spec: edge({ kubeletFlags: { [flag]: 5 } }),
      warning: new RegExp(`${flag}: .*does not pass it on`),
    })),
    { spec: edge({}, { extraConfig: { node: { maxPods: 5 } } }), warning: /node.maxPods: .*does not pass it on/ },
    { spec: edge({ kubeletFlags: { "cluster-domain": null } }), warning: /has no effect, because the flex agent/ },
    {
      spec: edge({ labels: { "kubernetes.azure.com/managed": "true" } }),
      warning: /managed"\]: is a label that the flex agent owns/,
    },
    { spec: withFile("/etc/containerd/certs.d/docker.io/hosts.toml"), warning: /is written on the host/ },
    { spec: withFile("/etc/systemd/system/systemd-nspawn@kube1.service.d/a.conf"), warning: /preflight fails/ },
  ]) {
    it(`warns with ${warning.source.replaceAll("\\", "")}`, () => assert.match(warningsOf(spec).join("\n"), warning));
  }

  it("has no warning for what does reach the worker", () => assert.deepEqual(warningsOf(edge()), []));

  it("refuses arc without a token, and a resource group that the agent refuses", () => {
    const arc = { tenantId: aks.subscriptionId, arc: { machineName: "a", resourceGroup: "b", location: "c" } };
    assert.match(
      refusal(() => renderCustomData(edge({ bootstrapToken: undefined }, arc))),
      /bootstrapToken: is required with arc/,
    );
    const clusterResourceId = flex.clusterResourceId.replace("/rg/", "/rg(prod)/");
    assert.match(
      refusal(() => renderCustomData(edge({}, { clusterResourceId }))),
      /a resource group that the flex agent refuses/,
    );
  });

  it("refuses the agent's releases that cannot join", () => {
    const withAgent = (version) => parse(hostArgsSchema, { agent: { version, sha256: "0".repeat(64) } }).agent!.version;
    for (const version of ["v0.0.20", "v0.1.0", "v0.1.3", "v0.1.4.alpha-8", "0.1.4"])
      assert.match(
        refusal(() => withAgent(version)),
        /^agent.version: .*v0.1.4/,
      );
    for (const version of ["v0.1.4", "v0.1.4.alpha-19", "v0.1.5.alpha-1", "v0.1.10", "v0.2.0", "v1.0.0"])
      assert.equal(withAgent(version), version);
  });
});
