// What the providers foresee from a stored state and a preview's inputs.
import assert from "node:assert/strict";
import { mark, UNKNOWN } from "../../core/basics/marks";
import { compileWithSecrets } from "../../core/compile/masked";
import { diskSources } from "../../core/compile/sources";
import { hostState, instanceState } from "../../core/node/from-spec";
import { withRemnants } from "../../core/node/state";
import { AGENT_VERSION } from "../../core/node/worker";
import { formatImpact } from "../../core/preview/impact";
import { policySchema } from "../../core/rollout/policy";
import * as host from "../../providers/host/foresight";
import * as pool from "../../providers/pool/foresight";
import { aks, contract, flex } from "../support/specs";

const compiled = (value) =>
  compileWithSecrets([{ value: { distro: "ubuntu", ...value }, secretPaths: [] }], diskSources())!.actual;
const kubeconfig = 'clusters: [{name: c, cluster: {server: "https://127.0.0.1:1"}}]\n';
const COMMON = { owner: "it", policy: policySchema.parse({}), kubeconfig };

describe("the preview of a pool's rollout", () => {
  const nodeWith = (changes = {}, provisioner = {}) =>
    instanceState(compiled({ contract: { ...contract, ...changes }, provisioner: { ...aks, ...provisioner } }), true);
  const INPUTS = { ...COMMON, node: nodeWith(), scaleSetId: "/set", image: "/old", reimage: true };
  const STATE = { ...INPUTS, visited: { 1: { name: "a", lacking: [] } }, waiting: {}, stale: [], needsRetry: false };
  function said(inputs, state = {}) {
    const impact = pool.impactOnPool({ ...STATE, ...state }, { ...INPUTS, ...inputs });
    return impact && formatImpact(impact, impact.where!);
  }

  it("names a reimage for a new version, although the token is not known", () => {
    assert.match(
      said({ node: nodeWith({ kubernetesVersion: "1.34.9", bootstrapToken: UNKNOWN }) }),
      /^reimages the OS disk for the changed contract.kubernetesVersion, and may change 2 files .*; drains each Node first$/,
    );
  });

  it("names none for a token alone", () => {
    assert.match(
      said({ node: nodeWith({ bootstrapToken: UNKNOWN }) }),
      /^may change 2 files on .*; no restart; no drain$/,
    );
  });

  it("says that an unknown version or image may reimage", () => {
    for (const inputs of [{ node: nodeWith({ kubernetesVersion: UNKNOWN }) }, { image: mark("unknown") }])
      assert.match(said(inputs), /may .*reimage the OS disk for the changed .*; may drain each Node first$/);
  });

  it("names a reimage of those that a failed rollout has left", () => {
    const failed = { image: "/new", stale: ["image"], needsRetry: true, waiting: { b: "", c: "" } };
    assert.match(
      said({ image: "/new" }, failed),
      /^reimages the OS disk for the changed image, .* on the 2 instances that are left, 1 at a time; drains each Node first$/,
    );
    assert.match(said({}, { needsRetry: true }), /may .*reimage the OS disk on .*; may drain each Node first$/);
  });

  it("names the fields that only a reimage can bring", () => {
    const inputs = { node: nodeWith({ kubernetesVersion: "1.34.9" }, { vmSize: "Standard_D8s_v5" }), reimage: false };
    const fields = "the changed contract.kubernetesVersion and provisioner.vmSize";
    assert.ok(said(inputs).endsWith(`; no drain; running nodes will not get ${fields}`));
    assert.ok(pool.warningsOfUpdate(STATE, { ...INPUTS, ...inputs })[0].message.includes(fields));
  });

  it("has no line for a new policy", () => {
    assert.equal(said({ policy: policySchema.parse({ maxUnavailable: 2 }) }), undefined);
  });
});

describe("the preview of a host", () => {
  const [AMD, ARM, NEW] = ["a", "b", "c"].map((digit) => digit.repeat(64));
  const nodeWith = (spec = {}) =>
    hostState(compiled({ contract: { ...contract, kubeletFlags: {} }, provisioner: flex, ...spec }), true);
  const agent = { url: "https://agent", arm64: ARM, rejoins: true };
  const INPUTS = { ...COMMON, node: nodeWith(), connection: { host: "h" }, address: "h:22", agent };
  const joinedWith = { ...INPUTS.node.worker, [AGENT_VERSION]: ARM };
  const STATE = { ...INPUTS, hasJoined: true, joinedWith, drifted: [], postponed: [] };
  function said(inputs, state = {}) {
    const step = [
      { ...STATE, ...state },
      { ...INPUTS, ...inputs },
    ] as const;
    return host.needsVisit(...step) ? formatImpact(host.impactOnHost(...step), "here") : undefined;
  }

  it("resets it only for another archive of its own processor", () => {
    const withAmd = { agent: { ...agent, amd64: AMD } };
    assert.deepEqual(
      [said(withAmd), said({}, withAmd), said({ agent: { ...agent, amd64: NEW } }, withAmd)],
      Array(3).fill(undefined),
    );
    assert.equal(
      said({ agent: { ...agent, amd64: AMD, arm64: NEW } }, withAmd),
      "resets the agent to join again here; drains each Node first",
    );
  });

  it("says that an unknown version may reset it", () => {
    const node = nodeWith({ contract: { ...contract, kubeletFlags: {}, kubernetesVersion: UNKNOWN } });
    assert.match(said({ node }), /^may .* reset the agent to join again here; may drain each Node first$/);
  });

  it("counts what an unfinished update may have left", () => {
    const earlier = nodeWith({ units: [{ name: "a.service", content: "[Service]\n", onChange: { reboot: true } }] });
    assert.match(
      said({}, { node: withRemnants(INPUTS.node, earlier), needsRetry: true }),
      /^may .*stop a.service, .*reboot and join the cluster here; may drain each Node first$/,
    );
  });
});
