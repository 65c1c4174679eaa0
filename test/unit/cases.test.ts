// Each folder of fixtures/cases holds a spec, beside the files that it gives or the reason why it is refused.
// UPDATE_CASES=1 rewrites what is expected.
import assert from "node:assert/strict";
import { join } from "node:path";
import { loadSpec, renderCustomData } from "../../core";
import { exists, FIXTURES, read, scratch, snapshot, write } from "../support/files";
import { boot } from "../support/node";
import { filesOf, refusal } from "../support/specs";

const SENSELESS = ["other-aks", "osguard-flex", "acl-flex", "flatcar-flex"];

function assertExpected(folder: string, name: string, actual: string) {
  if (process.env.UPDATE_CASES) write(folder, { [name]: actual });
  assert.equal(actual, read(folder, name));
}

describe("each distro with each provisioner", () => {
  for (const distro of ["ubuntu", "azurelinux", "osguard", "acl", "flatcar", "other"]) {
    for (const name of ["custom", "aks", "flex"].map((kind) => `${distro}-${kind}`)) {
      const folder = join(FIXTURES, "cases", name);
      const load = () => loadSpec(join(folder, "spec.yaml"));

      if (SENSELESS.includes(name)) {
        it(`${name} is refused`, () =>
          assertExpected(folder, "refused.txt", `${refusal(load).replace(`${folder}/`, "")}\n`));
        continue;
      }
      it(`${name} gives its expected files`, async () => {
        const root = scratch();
        assert.equal((await boot(root, load())).code, 0);
        const files = Object.entries(snapshot(root));
        assertExpected(
          folder,
          "expected.txt",
          files.map(([path, entry]) => `==> ${path} 0${entry.replace(" ", "\n")}`).join(""),
        );
        assert.deepEqual(
          Object.keys(filesOf(load())),
          files.map(([path]) => path),
        );
        assert.equal(
          atob(renderCustomData(load())).startsWith('{"ignition":{"version":"3.3.0"}'),
          ["acl", "flatcar"].includes(distro),
        );
        assert.equal(exists(root, "usr"), ["ubuntu", "azurelinux", "other"].includes(distro));
      });
    }
  }
});

// What the real controller handed to its provisioning script, given the ubuntu-aks case's config.
it("the aks config holds what aks-node-controller was seen to pass on", () => {
  const files = filesOf(loadSpec(join(FIXTURES, "cases/ubuntu-aks/spec.yaml")));
  const config = JSON.parse(files["/opt/azure/containers/aks-node-controller-config.json"].content);
  const joined = (pairs, separator) =>
    Object.entries(pairs)
      .map((pair) => pair.join("="))
      .join(separator);
  assert.equal(config.api_server_config.api_server_name, "demo.hcp.westus2.example.com");
  assert.equal(joined(config.kubelet_config.kubelet_node_labels, ","), "kubernetes.azure.com/cluster=nodes-rg,team=ml");
  assert.match(
    joined(config.kubelet_config.kubelet_flags, " "),
    /--eviction-hard=memory.available<750Mi,\S+ .*--max-pods=50 .*--register-with-taints=sku=gpu:NoSchedule /,
  );
});
