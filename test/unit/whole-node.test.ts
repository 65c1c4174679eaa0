// Units, actions, the kernel, CAs, registries and kubelet's config, as they are compiled.
import assert from "node:assert/strict";
import { parse } from "yaml";
import { traitsOf } from "../../components/pool/pool-config";
import { loadSpec, renderCustomData } from "../../core";
import { formatProblem } from "../../core/basics/problems";
import { compile } from "../../core/compile/compile";
import { checkFirstBoot } from "../../core/compile/first-boot";
import { mergeActions } from "../../core/plan/actions";
import { selfSigned } from "../support/certificates";
import { aks, contract, filesOf, flex, refusal, specFile, warningsOf, withContract } from "../support/specs";

const on = (more) => ({ distro: "ubuntu", ...more });
const actionsOf = (spec) => mergeActions(compile(spec).plan.actions);
const file = (path: string, more = {}) => ({ path, content: "", ...more });
const CA = contract.caCert;

describe("a whole node's spec", () => {
  for (const [spec, message] of [
    [{ files: [file("/a", { owner: "a b" })] }, /files\[0\].owner: must be user or user:group/],
    [
      { files: [file("/a", { onChange: { restart: ["chrony"] } })] },
      /onChange.restart\[0\]: must be a unit's full name/,
    ],
    [{ files: [file("/a", { onChange: { run: "#!/usr/bin/python3\n" } })] }, /onChange.run: is run by bash/],
    [{ files: [file("/a", { onChange: { reboot: true, drain: false } })] }, /onChange.drain: cannot be false/],
    [
      { files: [file("/a", { onChange: { restart: ["a.service"] } })], units: [{ name: "a.service", masked: true }] },
      /would start a unit/,
    ],
    [{ units: [{ name: "../a.service" }] }, /units\[0\].name: must be a unit's full name/],
    [{ units: [{ name: "a.service" }, { name: "a.service" }] }, /units\[1\].name: is given twice/],
    [{ units: [{ name: "a.service", masked: true, enabled: true }] }, /masked: cannot be true with enabled/],
    [{ units: [{ name: "a.service", masked: true, content: "[Unit]" }] }, /masked: takes the place/],
    [{ units: [{ name: "a@.service", enabled: true }] }, /is a template/],
    [{ units: [{ name: "a.service", dropIns: { a: "LimitNOFILE=1\n" } }] }, /has a setting outside a section/],
    [{ units: [{ name: "a.service", content: "" }] }, /content: has no section/],
    [{ units: [{ name: "a.service", dropIns: { "../x": "" } }] }, /dropIns\["..\/x"\]: must be a plain file name/],
    [{ units: [{ name: "a.service", onChange: { run: "true" } }] }, /has no effect without content/],
    [
      { units: [{ name: "a.service", masked: true }], files: [file("/etc/systemd/system/a.service")] },
      /masked: .* also written by files/,
    ],
    [{ contract, units: [{ name: "kubelet.service", enabled: false }] }, /startKubelet: false/],
    [{ sysctls: { "net.a = 1\nkernel.b": 1 } }, /is not a sysctl's name/],
    [{ sysctls: { "net.a": "1\nkernel.b = 2" } }, /must be one line/],
    [{ sysctls: { "kernel.shmmax": 2 ** 64 } }, /put it in quotes/],
    [{ sysctls: { "net.a": true } }, /write 1 or 0/],
    [{ kernelModules: ["a b=1"] }, /kernelModules\[0\]: must be a module's name/],
    [{ trustedCas: ["nonsense"] }, /trustedCas\[0\]: must be a PEM certificate/],
    [{ registries: { "https://docker.io": {} } }, /must be a registry's host/],
    [{ registries: { "docker.io": { mirrors: ['https://a/"]'] } } }, /mirrors\[0\]: holds a space, quote/],
    [{ registries: { "docker.io": { mirrors: ["https://a:b@c"] } } }, /mirrors\[0\]: must have no credentials/],
    [
      { files: [file("/home/azureuser/.bashrc")] },
      /files\[0\].path: is written before the account azureuser.*defer: true/,
    ],
  ]) {
    it(`is refused: ${message.source}`, () =>
      assert.match(
        refusal(() => renderCustomData(on(spec))),
        message,
      ));
  }

  for (const [spec, message] of [
    [{ files: [file("/etc/sysctl.d/90-a")] }, /will not be read, because its name does not end in .conf/],
    [{ files: [file("/usr/local/share/ca-certificates/a.pem")] }, /does not end in .crt/],
    [{ units: [{ name: "a.service", content: "[Service]\n", enabled: true }] }, /not after a reboot/],
    [{ contract, sysctls: { "kernel.panic": 0 } }, /kubelet sets it to 10/],
    [
      { contract, provisioner: flex, registries: { "docker.io": { mirrors: ["https://a"] } } },
      /^registries: .* the worker's containerd/m,
    ],
    [{ contract, provisioner: flex, trustedCas: [CA] }, /^trustedCas: .* a trust store of its own/m],
    [
      { contract: { ...contract, kubeletFlags: { config: "/the/images" } } },
      /our default flags, such as cluster-domain, override it/,
    ],
  ]) {
    it(`warns: ${message.source}`, () => assert.match(warningsOf(on(spec)).join("\n"), message));
  }

  it("warns, for a first boot, of a reboot, and of a file under /mnt or in a home", () => {
    const { warnings } = checkFirstBoot(
      compile(
        on({
          files: [
            file("/mnt/a", { onChange: { reboot: true } }),
            file("/home/ops/a"),
            file("/home/ops/b", { owner: "ops" }),
          ],
        }),
      ),
    );
    assert.deepEqual(
      warnings.map((warning) => formatProblem(warning).slice(0, 28)),
      ["files[0].onChange.reboot: is", "files[1].path: is written be", "files[0].path: may be hidden"],
    );
  });

  it("reads a sysctl from YAML as it was typed, and refuses one that is left empty", () => {
    const text = "distro: other\nsysctls:\n  kernel.shmmax: 18446744073709551615\n  net.a: 010\n";
    assert.equal(
      filesOf(loadSpec(specFile(text)))["/etc/sysctl.d/zz-aks-bootstrap.conf"].content,
      "kernel.shmmax = 18446744073709551615\nnet.a = 010\n",
    );
    assert.match(
      refusal(() => loadSpec(specFile(`${text}  net.b:\n`))),
      /:5: sysctls\["net.b"\]: must be text or a number/,
    );
  });

  it("has each action once, in order, with the paths that call for it", () => {
    const onChange = { reload: ["r.service"], restart: ["a.service"], run: "same" };
    const spec = on({
      files: [file("/1", { onChange }), file("/2", { onChange }), file("/etc/modules-load.d/a.conf")],
      sysctls: { "net.a": 1 },
      units: [
        { name: "own.service", dropIns: { a: "" } },
        { name: "quiet.service", dropIns: { a: "" }, onChange: {} },
      ],
    });
    assert.deepEqual(
      actionsOf(spec).map(({ kind, subject, paths, isOptional }) => [kind, subject, paths!.length, isOptional]),
      [
        ["setup", "load kernel modules", 1, true],
        ["setup", "apply sysctls", 1, false],
        ["run", "onChange.run of /1", 2, false],
        ["restart", "a.service", 2, false],
        ["try-restart", "own.service", 1, false],
        ["reload", "r.service", 2, false],
      ],
    );
  });

  it("lets no tool quote a secret file", () =>
    assert.match(
      actionsOf(on({ files: [file("/etc/tmpfiles.d/a.conf", { secret: true })] }))[0].script!,
      /^exec &>\/dev\/null\n/,
    ));

  it("restarts the flex agent for any file, but for those that have actions of their own", () => {
    const pathsFor = (files) =>
      actionsOf(on({ contract, provisioner: flex, files })).find(({ subject }) => subject.includes("agent"))!.paths;
    assert.equal(pathsFor([file("/plain")]), undefined);
    assert.deepEqual(pathsFor([file("/plain"), file("/own", { onChange: { run: "true" } })]), [
      "/etc/aks-bootstrap/bootstrap.yaml",
      "/etc/aks-flex-node/config.json",
      "/plain",
    ]);
  });

  for (const [distro, [folder, tool]] of Object.entries({
    ubuntu: [/^\/usr\/local\/share\/ca-certificates\/.*\.crt$/, /^update-ca-certificates/],
    azurelinux: [/^\/etc\/pki\/ca-trust\/source\/anchors\//, /^update-ca-trust/],
    osguard: [/^\/etc\/pki\/ca-trust\/source\/anchors\//, /^update-ca-trust/],
    acl: [/^\/etc\/pki\/ca-trust\/source\/anchors\//, /^update-ca-trust/],
    flatcar: [/^\/etc\/ssl\/certs\/.*\.pem$/, /^update-ca-certificates/],
    other: [/ca-certificates|anchors/, /update-ca-certificates[^]*update-ca-trust/],
  })) {
    it(`gives ${distro} each CA once, in a file of its own where its tool looks`, () => {
      const spec = { distro, trustedCas: [CA + selfSigned().cert, btoa(CA)] };
      const paths = Object.keys(filesOf(spec));
      assert.deepEqual([paths.length, paths.every((path) => folder.test(path))], [distro === "other" ? 4 : 2, true]);
      assert.match(actionsOf(spec)[0].script!, tool);
    });
  }

  it("writes containerd's hosts.toml for each registry", () => {
    const files = filesOf(
      on({
        registries: { "docker.io": { mirrors: ["https://a/", "http://b:5000/v2/hub"] }, "own:5000": { caCert: CA } },
      }),
    );
    assert.deepEqual(
      Object.fromEntries(Object.entries(files).map(([path, { content }]) => [path.slice(24), content])),
      {
        "docker.io/hosts.toml":
          '[host."https://a"]\ncapabilities = ["pull", "resolve"]\n[host."http://b:5000/v2/hub"]\ncapabilities = ["pull", "resolve"]\noverride_path = true\n',
        "own:5000/ca.crt": CA,
        "own:5000/hosts.toml": 'ca = "/etc/containerd/certs.d/own:5000/ca.crt"\n[host]\n',
      },
    );
  });
});

describe("kubelet's config", () => {
  const CONFIG = "/etc/aks-bootstrap/kubelet-config.yaml";
  const specOf = (kubeletConfig, more = {}, provisioner = undefined) => ({
    ...withContract({ kubeletFlags: {}, kubeletConfig, ...more }),
    provisioner,
  });
  function flagsOf(spec) {
    const files = filesOf(spec);
    const controller = files["/opt/azure/containers/aks-node-controller-config.json"];
    if (controller) return JSON.parse(controller.content).kubelet_config.kubelet_flags;
    return Object.fromEntries(
      files["/etc/default/kubelet"].content.match(/--[^ "]+/g)!.map((flag) => flag.split(/=(.*)/, 2)),
    );
  }

  for (const provisioner of [undefined, aks]) {
    it(`is overridden by no default flag of ${provisioner?.kind ?? "custom"}`, () => {
      const config = {
        authentication: { anonymous: { enabled: false }, webhook: { enabled: true }, x509: { clientCAFile: "/ca" } },
        authorization: { mode: "Webhook" },
        clusterDNS: ["169.254.20.10"],
        clusterDomain: "corp",
        evictionHard: { "memory.available": "1Gi" },
        kubeReserved: { cpu: "1" },
        maxPods: 42,
        protectKernelDefaults: false,
        readOnlyPort: 0,
        resolvConf: "",
        rotateCertificates: false,
        serverTLSBootstrap: true,
        staticPodPath: "/pods",
      };
      const spec = specOf(config, {}, provisioner);
      const left = Object.keys(flagsOf(spec)).filter(
        (flag) => !/kubeconfig|credential-provider|cloud-provider|taints/.test(flag),
      );
      assert.deepEqual([left, flagsOf(spec)["--config"]], [["--config"], CONFIG]);
      assert.deepEqual(parse(filesOf(spec)[CONFIG].content), {
        apiVersion: "kubelet.config.k8s.io/v1beta1",
        kind: "KubeletConfiguration",
        ...config,
      });
      assert.equal(traitsOf(compile(spec).spec).maxPods, 42);
    });
  }

  it("keeps the default flags whose fields it leaves alone", () =>
    assert.deepEqual(
      [flagsOf(specOf({ maxPods: 1 }))["--anonymous-auth"], flagsOf(specOf({ maxPods: 1 }))["--cluster-domain"]],
      ["false", "cluster.local"],
    ));

  it("holds when it is in one of the spec's own files", () => {
    for (const [kubeletFlags, path] of [
      [{ config: "/k.yaml" }, "/k.yaml"],
      [{ "config-dir": "/k.d" }, "/k.d/a.conf"],
    ]) {
      const flags = flagsOf({ ...withContract({ kubeletFlags }), files: [{ path, content: "clusterDomain: corp\n" }] });
      assert.deepEqual([flags["--cluster-domain"], flags["--read-only-port"]], [undefined, "0"]);
    }
  });

  it("has the types that kubelet wants, however YAML would read them", () => {
    const spec = loadSpec(
      specFile(`extends: [${specFile(JSON.stringify(withContract({})))}]
contract:\n  kubeletConfig:\n    kind: KubeletConfiguration\n    podPidsLimit: 100\n    reservedSystemCPUs: 0\n    memoryThrottlingFactor: 0.90\n    systemReserved: {cpu: 1, pid: 1000}\n    featureGates: {A: true}\n`),
    );
    assert.deepEqual(spec.contract!.kubeletConfig, {
      featureGates: { A: true },
      memoryThrottlingFactor: 0.9,
      podPidsLimit: 100,
      reservedSystemCPUs: "0",
      systemReserved: { cpu: "1", pid: "1000" },
    });
  });

  for (const [spec, message] of [
    [specOf({ maxPod: 1 }), /kubeletConfig.maxPod: is not a field.*"maxPods"/],
    [specOf({ authentication: { anonymus: {} } }), /authentication.anonymus: is not a field.*"anonymous"/],
    [specOf({ maxPods: "many" }), /maxPods: must be a whole number/],
    [specOf({ shutdownGracePeriod: 30 }), /shutdownGracePeriod: must be a duration/],
    [
      specOf({ singleProcessOOMKill: true }, { kubernetesVersion: "1.31.0" }),
      /singleProcessOOMKill: is read from Kubernetes 1.32/,
    ],
    [specOf({ maxPods: 1 }, { kubeletFlags: { "max-pods": 2 } }), /maxPods: is overridden by the flag max-pods/],
    [specOf({ registerWithTaints: [] }), /registerWithTaints: is overridden by contract.taints/],
    [specOf({ maxPods: 1 }, { kubeletFlags: { config: "/a" } }), /config: would take the place/],
    [specOf({ runtimeRequestTimeout: "1m" }, {}, aks), /runtimeRequestTimeout: cannot reach kubelet on an AKS image/],
    [specOf({ maxPods: 1 }, {}, flex), /kubeletConfig.maxPods: cannot reach the worker's kubelet/],
  ]) {
    it(`is refused: ${message.source}`, () =>
      assert.match(
        refusal(() => renderCustomData(spec)),
        message,
      ));
  }

  it("only warns of an unknown field for a newer release than we know", () =>
    assert.match(
      warningsOf(specOf({ newField: 1 }, { kubernetesVersion: "1.36.0" })).join(),
      /newField: is not a field/,
    ));
});
