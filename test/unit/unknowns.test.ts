import assert from "node:assert/strict";
import { byPath, showFiles } from "../../core/preview/listing";
import { renderCustomData } from "../../core";
import { showMarks, UNKNOWN } from "../../core/basics/marks";
import { compileWithSecrets } from "../../core/compile/masked";
import { diskSources } from "../../core/compile/sources";
import { Repo } from "../support/hotfixes";
import { filesOf, refusal, sample, withContract } from "../support/specs";

const compiled = (spec, ...secretPaths) => compileWithSecrets([{ value: spec, secretPaths }], diskSources());
const contractOf = (spec, ...secretPaths) =>
  showFiles(compiled(spec, ...secretPaths)!)["/etc/aks-bootstrap/bootstrap.yaml"];

describe("a spec with unknown or secret values", () => {
  it("shows unknown text as unknown, and all else as it is", () => {
    assert.match(contractOf(withContract({ labels: { team: UNKNOWN, rack: "b" } })), /rack: b\n {2}team: \[unknown\]/);
  });

  it("shows the hotfix's files as unknown when the image's version is", async () => {
    const repo = new Repo().fixEverything();
    await repo.build();
    const shown = (spec) => showFiles(compiled(spec)!)["/opt/azure/containers/provision.sh"];
    assert.match(shown(repo.spec()), /echo fixed/);
    assert.equal(shown(repo.spec({}, { imageVersion: UNKNOWN })), "[unknown]");
  });

  for (const [field, unknown] of Object.entries({
    "a text": withContract({ caCert: UNKNOWN }),
    "a map": withContract({ labels: UNKNOWN }),
    "a keyword": { ...sample, distro: UNKNOWN },
    "a whole section": { ...sample, contract: UNKNOWN },
  })) {
    it(`still reports the other fields' problems when ${field} is unknown`, () => {
      const files = [
        { path: "relative", content: "" },
        { path: "/twice", content: "" },
        { path: "/twice", content: "" },
      ];
      const message = refusal(() => compiled({ ...unknown, files }));
      assert.deepEqual(message.match(/^\S+(?=:)/gm), ["files[0].path", "files[2].path"]);
    });
  }

  it("keeps two secret taints two, and two unknown paths two", () => {
    const spec = withContract({ taints: ["a=1:NoSchedule", "b=2:NoSchedule"] });
    assert.match(contractOf(spec, ["contract", "taints"]), /taints:\n {2}- \[secret\]\n {2}- \[secret\]\n/);
    const files = [UNKNOWN, UNKNOWN].map((path) => ({ path, content: "" }));
    assert.equal(Object.keys(byPath(compiled({ distro: "other", files })!.masked.plan.files, () => "")).length, 2);
  });

  it("shows what decides which files exist, even when all of the spec is secret", () => {
    const files = showFiles(compiled(sample, [])!);
    assert.deepEqual(Object.keys(files), Object.keys(filesOf(sample)));
    assert.equal(files["/etc/sysctl.d/90-gpu.conf"], "[secret]");
    assert.doesNotMatch(JSON.stringify(files), /westus2|a100|BEGIN CERT/);
  });

  it("takes no text that a user can type for either", () => {
    const former = [
      "placeholder-7c1e4b-unknown",
      "placeholder-7c1e4b-secret",
      "[unknown]",
      "[secret]",
      "04da6b54-80e4-46f7-96ec-b56ff0331ba9",
    ];
    for (const text of [...former, "mark000000000000000000000000-unknown-000001"]) {
      assert.match(
        refusal(() => renderCustomData(withContract({ caCert: text }))),
        /^contract.caCert: /,
      );
      assert.equal(showMarks(text), text);
      assert.equal(filesOf({ distro: "other", files: [{ path: "/a", content: text }] })["/a"].content, text);
    }
  });
});
