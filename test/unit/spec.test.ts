import assert from "node:assert/strict";
import { generateKeyPairSync, randomBytes } from "node:crypto";
import { join } from "node:path";
import { parse, stringify } from "yaml";
import { decodeCustomData, loadSpec, renderCustomData } from "../../core";
import { gzip, sha256 } from "../../core/basics/bytes";
import { compile } from "../../core/compile/compile";
import { findExpiries } from "../../core/spec/rules";
import { scratch } from "../support/files";
import { aks, contract, filesOf, flex, refusal, sample, SAMPLE_TEXT, specFile, withContract } from "../support/specs";

const expected = renderCustomData(sample);
const edited = (from: string | RegExp, to: string) => {
  assert.notEqual(SAMPLE_TEXT.replace(from, to), SAMPLE_TEXT);
  return loadSpec(specFile(SAMPLE_TEXT.replace(from, to)));
};
const reversed = (value) =>
  value?.constructor === Object
    ? Object.fromEntries(
        Object.entries(value)
          .reverse()
          .map(([key, item]) => [key, reversed(item)]),
      )
    : value;
const withFile = (file, distro = "ubuntu") => ({ ...sample, distro, files: [{ path: "/a", content: "x", ...file }] });
const withServices = (...additionalRequiredServices) => ({ ...sample, nspawn: { additionalRequiredServices } });

describe("a spec", () => {
  const crlf = SAMPLE_TEXT.replaceAll("\n", "\r\n");
  for (const [how, text] of Object.entries({
    CRLF: crlf,
    "a byte-order mark": `\ufeff${SAMPLE_TEXT}`,
    "UTF-16": Buffer.from(`\ufeff${crlf}`, "utf16le"),
    "big-endian UTF-16": Buffer.from(`\ufeff${SAMPLE_TEXT}`, "utf16le").swap16(),
    "document markers": `# note\n---\n${SAMPLE_TEXT}---\n`,
    "no final newline": SAMPLE_TEXT.trimEnd(),
    JSON: JSON.stringify({ $schema: "schema.json", ...parse(SAMPLE_TEXT) }, undefined, "\t"),
    "keys in another order": stringify(reversed(parse(SAMPLE_TEXT))),
    "a merge key": SAMPLE_TEXT.replace("team: ml", "<<: [{team: ml}, {team: other}]"),
    "an empty section": `${SAMPLE_TEXT}hotfix:\ncustomImage: False\n`,
  })) {
    it(`gives the same bytes when saved with ${how}`, () =>
      assert.equal(renderCustomData(loadSpec(specFile(text))), expected));
  }

  it("is compressed to the same bytes everywhere", () => {
    const text = Array.from({ length: 5000 }, (_, index) => `line ${(index * index) % 977}\n`).join("");
    assert.equal(sha256(gzip(text)), "38215148f1e16fc3a1e64a6834ba7aeaf62af2a43d5fe2f1198c3b947d488587");
  });

  // The budget is 20,000. This guards against growth within it.
  it("fits in 19,000 characters", () => assert.ok(expected.length <= 19_000, `${expected.length}`));

  it("keeps what was typed where YAML would retype it", () => {
    assert.equal(edited("1.34.3", "1.30").contract!.kubernetesVersion, "1.30");
    for (const mode of ["0644", "644", "0o644"]) assert.equal(edited('"0644"', mode).files[0].permissions, "0644");
    for (const typed of ["true", "True", "no", "007", "1e3", "0x10", "1.10", ""]) {
      assert.equal(edited("team: ml", `team: ${typed}`).contract!.labels.team, typed);
    }
    assert.equal(edited("team: ml", "1.10: x").contract!.labels["1.10"], "x");
    assert.equal(edited(/content: \|\n.*/, "content: 1.0").files[0].content, "1.0");
  });

  for (const [what, spec] of Object.entries({
    "a bare host": withContract({ apiServer: "Demo.hcp.westus2.example.com" }),
    "port 443 and a slash": withContract({ apiServer: `${contract.apiServer}:443/` }),
    "a CA in base64": withContract({ caCert: btoa(contract.caCert) }),
    "a CA with CRLF": withContract({ caCert: contract.caCert.replaceAll("\n", "\r\n") }),
    "a token with a newline": withContract({ bootstrapToken: `${contract.bootstrapToken}\n` }),
    "a version with a v": withContract({ kubernetesVersion: "v1.34.3" }),
    "a flag with dashes": withContract({ kubeletFlags: { "--max-pods": 110 } }),
    "a taint as an object": withContract({ taints: [{ key: "sku", value: "gpu", effect: "NoSchedule" }] }),
    "keywords in another letter case": {
      ...withContract({ taints: ["sku=gpu:noschedule", { key: "sku", value: "gpu", effect: "NOSCHEDULE" }] }),
      distro: "Ubuntu",
      provisioner: { kind: "Custom" },
    },
    "a repeated service": withServices("ib_rdma_configure.service", "ib_rdma_configure.service"),
  })) {
    it(`gives the same bytes with ${what}`, () => assert.equal(renderCustomData(spec), expected));
  }

  const privateKey = generateKeyPairSync("ed25519").privateKey.export({ type: "pkcs8", format: "pem" });
  const flipped = contract.caCert.replace(
    /(.)(.{8}\n-----END)/,
    (_all, char, rest) => (char === "A" ? "B" : "A") + rest,
  );
  for (const [spec, message] of [
    [withFile({ permissions: 755 }), /^files\[0\].permissions: .*write "0755"/],
    [withContract({ kubernetesVersion: 1.3 }), /^contract.kubernetesVersion: must be text/],
    [withContract({ apiServer: "http://demo" }), /^contract.apiServer: must use https/],
    [withContract({ apiServer: "https://user:pw@demo/path" }), /^contract.apiServer: must be a host/],
    [withContract({ caCert: contract.caCert + privateKey }), /^contract.caCert: holds a private key/],
    [withContract({ caCert: contract.caCert.replace(/\n.*\n/, "\n") }), /^contract.caCert: is a damaged/],
    [withContract({ caCert: flipped }), /^contract.caCert: is a damaged/],
    [withContract({ caCert: contract.caCert + contract.caCert.slice(0, 90) }), /^contract.caCert: is a damaged/],
    [
      withContract({ bootstrapToken: "abcdef.0123456789ABCDEF" }),
      /^contract.bootstrapToken: must be 6 and then 16 [^B]*$/,
    ],
    [withContract({ bootstrapToken: undefined }), /^contract.bootstrapToken: is required$/],
    [
      withContract({ labels: { "node-role.kubernetes.io/worker": "" } }),
      /worker"\]: is a kubernetes.io or k8s.io label/,
    ],
    [withContract({ labels: { "x.k8s.io/a": "" } }), /is a kubernetes.io or k8s.io label/],
    ...["a/b", "a,b", "a b", "a\n", "x".repeat(64)].map((team) => [
      withContract({ labels: { team } }),
      /^contract.labels.team: has an invalid value/,
    ]),
    [withContract({ taints: ["sku=gpu"] }), /^contract.taints\[0\]: must be key=value:Effect/],
    [withContract({ taints: ["a=1:NoSchedule", "a=2:NoSchedule"] }), /^contract.taints\[1\]: has the key and effect/],
    [withContract({ kubeletFlags: { "--node-labels": "a=b" } }), /use contract.labels/],
    [withContract({ kubeletFlags: { register_with_taints: "a" } }), /use contract.taints/],
    [withContract({ kubeletFlags: { v: 1, "--v": 2 } }), /is given twice/],
    ...["a b", "$HOME", '"', "\\", "a\nb"].map((x) => [
      withContract({ kubeletFlags: { x } }),
      /would not reach kubelet unchanged/,
    ]),
    [
      withContract({ kubernetesVersion: "1.35.0", kubeletFlags: { "pod-infra-container-image": "p" } }),
      /removed in Kubernetes 1.35/,
    ],
    ...["foo", "foo.timer", "a b.service", "foo@.service", "a.service\n", "a%i.service"].map((name) => [
      withServices(name),
      /^nspawn.additionalRequiredServices\[0\]: must be/,
    ]),
    [withFile({ content: "#!/bin/sh\r\necho\r\n" }), /^files\[0\]: is a script with CRLF/],
    [withFile({ content: "\ufeff#!/bin/sh\n" }), /^files\[0\]: is a script with a byte-order mark/],
    [withFile({ content: "\ud800" }), /surrogate/],
    [withFile({ source: "x" }), /has both content and source/],
    [withFile({ content: undefined, source: "/nonexistent" }), /^files\[0\]: \/nonexistent: cannot be read/],
    [
      { ...sample, files: ["/a", "/a/b"].map((path) => ({ path, content: "" })) },
      /^files\[1\].path: \/a\/b and \/a, from files\[0\].path/,
    ],
    [
      { ...sample, files: ["/a", "/a"].map((path) => ({ path, content: "" })) },
      /^files\[1\].path: \/a is also written by files\[0\]/,
    ],
    [withFile({ path: "/etc/default/kubelet" }), /is also written by contract/],
    [withFile({ path: "/var/lib/aks-bootstrap/journal" }), /where the applier keeps/],
    ...["osguard", "acl", "flatcar"].map((distro) => [
      withFile({ path: "/usr/local/x" }, distro),
      new RegExp(`read-only on ${distro}`),
    ]),
    [
      withFile({ content: randomBytes(70_000) }),
      /at most 87,380.*\n +\d\d,\d{3} {2}\/a\n +[\d,]+ {2}the applier[^]*delta or url/,
    ],
    [withFile({ content: "${TfToken[TOKEN.7]}" }), /^files\[0\].content: holds an unresolved CDKTF token/],
    [
      { ...sample, hotfix: { path: "x", delivery: "url", url: "http://host" } },
      /^hotfix.url: must be a URL that starts with https/m,
    ],
    [{ ...sample, hotfix: { path: "x", follow: true } }, /^hotfix.follow: has no effect without/m],
    [{ ...withContract({ apiServer: "demo:6443" }), provisioner: aks }, /^contract.apiServer: must be on port 443/],
    [
      { ...sample, provisioner: { ...aks, location: undefined } },
      /^provisioner.location: is required, unless a NodePool/,
    ],
    [{ ...sample, provisioner: { ...aks, proxy: { httpProxy: 'http://a";reboot' } } }, /^provisioner.proxy.httpProxy/],
    [{ ...sample, provisioner: { ...aks, extraConfig: { isKata: true } } }, /snake_case.*"is_kata"/],
    [
      { ...sample, provisioner: { ...aks, extraConfig: { kubernetes_version: "1.2.3" } } },
      /is set from the spec's own fields/,
    ],
    [{ ...withContract({ kubeletFlags: { "eviction-hard": "x" } }), provisioner: flex }, /cannot reach the flex agent/],
    [
      { ...withContract({ bootstrapToken: undefined }), provisioner: flex },
      /is required, unless the provisioner has a managedIdentity/,
    ],
    [{ distro: "ubuntu", provisioner: flex }, /^contract: is required with a provisioner/],
  ]) {
    it(`is refused with ${message.source.replaceAll("\\", "")}`, () =>
      assert.match(
        refusal(() => renderCustomData(spec)),
        message,
      ));
  }

  it("takes the labels that kubelet allows, and a flag that is not yet removed", () => {
    const labels = { "node.kubernetes.io/pool": "a", "kubernetes.io/os": "linux", "notk8s.io/a": "b" };
    const files = filesOf(
      withContract({ labels, taints: ["a:NoExecute"], kubeletFlags: { "pod-infra-container-image": "p" } }),
    );
    assert.match(
      files["/etc/default/kubelet"].content,
      /image=p .*taints=a:NoExecute .*\n.*=kubernetes.io\/os=linux,node.kub/,
    );
  });

  it("has all of its problems reported at once, each with its line", () => {
    const text = SAMPLE_TEXT.replace("clusterDns", "clusterDNS")
      .replace("team: ml", "team: m l")
      .replace('"0644"', "420")
      .replace("/etc/sysctl.d/90-gpu.conf", "/etc/default/kubelet")
      .replace("sku=gpu:NoSchedule", "sku");
    const lineOf = (word) => text.split("\n").findIndex((line) => line.includes(word)) + 1;
    const lines = refusal(() => loadSpec(specFile(text)))
      .split("\n")
      .map((line) => /yaml:(\d+: \S+)/.exec(line)![1]);
    assert.deepEqual(lines, [
      `${lineOf("clusterDNS")}: contract.clusterDNS:`,
      `${lineOf("team")}: contract.labels.team:`,
      `${lineOf("- sku")}: contract.taints[0]:`,
      `${lineOf("path:")}: files[0].path:`,
      `${lineOf("420")}: files[0].permissions:`,
    ]);
    assert.match(
      refusal(() => edited("apiServer", "apiserver")),
      /contract.apiserver: .*the nearest is "apiServer"/,
    );
  });

  it("is refused when the YAML is ambiguous or broken, without printing the token", () => {
    for (const [from, to, message] of [
      ["team: ml", "team: ml\n    team: other", /contract.labels.team: is given twice/],
      ["distro: ", "distro:\u00a0", /non-breaking space/],
      ["distro: ", "```yaml\ndistro: ", /Markdown fence/],
      ["nspawn:", "---\nnspawn:", /second YAML document/],
      ["bootstrapToken: ", "bootstrapToken: *", /alias with no anchor/],
      ["bootstrapToken: ", "bootstrapToken: !vault ", /YAML tag/],
      ["bootstrapToken: ", "bootstrapToken:", /not valid YAML/],
      ["bootstrapToken: abcdef.0123456789abcdef", "abcdef.0123456789abcdef: x", /abcdef.\[secret\]/],
      ["distro: ubuntu", "distro: ubuntu\ncustomImage: yes", /customImage: must be true or false/],
    ]) {
      const text = refusal(() => edited(from, to));
      assert.match(text, message);
      assert.doesNotMatch(text, /0123456789/);
    }
    assert.match(
      refusal(() => loadSpec(specFile(Buffer.from("distro: \xe9", "latin1")))),
      /save it as UTF-8/,
    );
    assert.match(
      refusal(() => loadSpec(specFile(""))),
      /is empty/,
    );
  });

  it("takes a source from beside the spec, exactly", () => {
    const bytes = Buffer.from([0xff, 0, 13, 10]);
    const folder = scratch({
      "spec.yaml": "distro: other\nfiles: [{path: /a, source: sub/blob, secret: true}]",
      "sub/blob": bytes,
    });
    const { mode, bytes: found } = filesOf(loadSpec(join(folder, "spec.yaml")))["/a"];
    assert.deepEqual([mode, found], ["0600", bytes]);
  });

  it("warns of an expired CA, a token near its end, and a field that the controller may drop", () => {
    const warned = (changes, now) =>
      findExpiries({ ...contract, ...changes }, Date.parse(now)).map(({ path }) => path[1]);
    assert.deepEqual(warned({}, "2300-01-01"), ["caCert"]);
    assert.deepEqual(warned({ bootstrapTokenExpiry: "2030-01-10T00:00:00Z" }, "2030-01-01"), ["bootstrapTokenExpiry"]);
    assert.deepEqual(warned({ bootstrapTokenExpiry: "2031-01-10T00:00:00Z" }, "2030-01-01"), []);
    const { warnings } = compile({
      ...sample,
      provisioner: { ...aks, extraConfig: { gpu_config: { mig_stratgy: "Mixed" } } },
    });
    assert.match(warnings[0].message, /may be dropped.*"mig_strategy"/);
  });

  it("writes no ordering for an empty list of services", () =>
    assert.doesNotMatch(Object.keys(filesOf(withServices())).join(), /nspawn|agent/));

  it("cannot be decoded from someone else's custom data, or from damaged data", () => {
    for (const data of [btoa("#cloud-config\n"), btoa("#cloud-boothook\necho\n"), expected.slice(0, 4000), "?"])
      refusal(() => decodeCustomData(data));
  });
});
