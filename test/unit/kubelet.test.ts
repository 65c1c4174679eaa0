import assert from "node:assert/strict";
import { join } from "node:path";
import { parse } from "yaml";
import { loadSpec, renderCustomData } from "../../core";
import { scratch } from "../support/files";
import { filesOf, refusal, sample, SAMPLE_TEXT, specFile, warningsOf, withContract } from "../support/specs";

const withFlag = (flag: string, kubernetesVersion?: string, value = "1") =>
  withContract({ kubernetesVersion, kubeletFlags: { [flag]: value } });
const withLine = (line: string) => loadSpec(specFile(SAMPLE_TEXT.replace("max-pods: 110", line)));
const environment = (spec) => filesOf(spec)["/etc/default/kubelet"].content;

describe("a kubelet flag", () => {
  for (const { flag, version, message } of [
    { flag: "azure-container-registry-config", version: "1.34.3", message: /was removed in Kubernetes 1.30/ },
    { flag: "cloud-config", version: "1.34.3", message: /was removed in Kubernetes 1.34/ },
    { flag: "shutdown-grace-period", version: "1.34.3", message: /is not a flag of kubelet 1.34/ },
    { flag: "max-pod", version: "1.32", message: /the nearest flag is "max-pods"/ },
    { flag: "fail-cgroupv1", version: "1.30.0", message: /is not a flag of kubelet 1.30/ },
  ]) {
    it(`is refused as ${flag} with ${version}`, () =>
      assert.match(
        refusal(() => renderCustomData(withFlag(flag, version))),
        message,
      ));
  }

  it("is taken by a release that has it, and only warns where the release is unknown", () => {
    assert.deepEqual(warningsOf(withFlag("cloud-config", "1.33.4")), []);
    assert.deepEqual(warningsOf(withFlag("max-pods", "1.99.0")), []);
    assert.match(warningsOf(withFlag("brand-new", "1.99.0")).join(), /brand-new: is not a flag that we know/);
    assert.match(warningsOf(withFlag("brand-new")).join(), /brand-new: is not a flag that we know/);
    assert.match(warningsOf(withFlag("cloud-config")).join(), /was removed in Kubernetes 1.34/);
  });

  it("takes our default out when it is null, in YAML and in TypeScript alike", () => {
    const expected = renderCustomData(withContract({ kubeletFlags: { "cluster-domain": null } }));
    for (const typed of ["null", "~", "NULL"])
      assert.equal(renderCustomData(withLine(`cluster-domain: ${typed}`)), expected);
    const spec = withLine("cluster-domain: null");
    assert.doesNotMatch(environment(spec), /cluster-domain/);
    const { kubeletFlags, omittedKubeletFlags } = parse(filesOf(spec)["/etc/aks-bootstrap/bootstrap.yaml"].content);
    assert.deepEqual([kubeletFlags, omittedKubeletFlags], [{}, ["cluster-domain"]]);
    assert.match(environment(withLine('cluster-domain: "null"')), /--cluster-domain=null /);
    assert.match(warningsOf(withLine("cluster-domian: null")).join(), /removes no default flag.*"cluster-domain"/);
  });

  it("is refused when it is left empty, and may be empty text only where kubelet takes that", () => {
    assert.match(
      refusal(() => withLine("anonymous-auth:")),
      /yaml:\d+: contract.kubeletFlags.anonymous-auth: needs a value/,
    );
    assert.match(
      refusal(() => withLine("client-ca-file:")),
      /needs a value/,
    );
    assert.match(
      refusal(() => withLine('max-pods: ""')),
      /is empty, and kubelet exits/,
    );
    assert.match(environment(withLine('resolv-conf: ""')), /--resolv-conf= /);
  });
});

it("a label that is null is left out", () => {
  assert.doesNotMatch(environment(loadSpec(specFile(SAMPLE_TEXT.replace("team: ml", "team: null")))), /team/);
});

describe("our drop-in for kubelet", () => {
  const FOLDER = "/etc/systemd/system/kubelet.service.d";
  const hasOurs = (spec) =>
    /not installed/.test(filesOf({ ...sample, ...spec })[`${FOLDER}/50-aks-bootstrap.conf`]?.content);

  it("gives way to one of the spec's own that starts kubelet, and to no other", () => {
    const content = "[Service]\nExecStart=\nExecStart=/mine\n";
    const source = join(scratch({ own: content }), "own");
    assert.deepEqual(
      [
        { path: `${FOLDER}/20-own.conf`, content },
        { path: `${FOLDER}/20-own.conf`, source },
        { path: `${FOLDER}/50-aks-bootstrap.conf`, content: "[Service]\n" },
        { path: `${FOLDER}/20-own.conf`, content: "[Service]\nExecStartPre=/mine\n" },
      ].map((file) => hasOurs({ files: [file] })),
      [false, false, false, true],
    );
  });

  it("is not written when the unit is the image's", () =>
    assert.ok(!hasOurs({ provisioner: { kind: "custom", kubeletUnit: false } })));
});
