// A pool's rollout, from end to end under the real engine.
import assert from "node:assert/strict";
import { exists, read } from "../support/files";
import { Repo, script } from "../support/hotfixes";
import { SCRIPTS } from "../support/node";
import { cli, until } from "../support/processes";
import { Stack } from "../support/stack";
import { Pool, stepOf, withSetting } from "./pool";

describe("a rollout through a pool's instances, under the engine", () => {
  const pool = new Pool();
  const { assertNoTrace, change, during, guests, names, onEach } = pool;
  before(() => pool.start(Stack));
  after(() => pool.plane.stop());

  it("brings a hotfix, a sysctl and a label in place, gives back what has left, and matches a later instance", async () => {
    const { plane, stack, arm } = pool;
    const before = await plane.containers();
    const repo = new Repo().fix("fixed", "cse_config.sh");
    const version = await repo.build();
    const contract = { ...plane.contract, labels: { team: "ml", rack: "b" } };
    const spec = repo.spec({ delivery: "delta" }, { contract, sysctls: { "net.ipv4.tcp_fin_timeout": 17 } });
    const requests = await during(() => change({ spec, ...withSetting("first") }).up());

    assert.deepEqual(await onEach("cat /proc/sys/net/ipv4/tcp_fin_timeout"), ["17", "17", "17"]);
    for (const { root, reboots } of guests()) {
      assert.equal(read(root, SCRIPTS, "provision_configs.sh"), script("cse_config.sh", "fixed"));
      assert.deepEqual([read(root, "/etc/motd"), exists(root, "/etc/leaving"), reboots], ["the image's", false, 0]);
    }
    for (const { metadata } of await plane.nodes())
      assert.deepEqual([metadata.labels.rack, metadata.labels["example.com/accelerator"]], ["b", undefined]);
    assert.deepEqual(await plane.containers(), before);
    const order = requests.filter((request) => /apply|confirm/.test(stepOf(request))).map(stepOf);
    assert.deepEqual([order.slice(0, 3), order.length], [["apply", "confirm", "apply"], 6]);
    const { current, behind, configDigest } = await stack.outputs();
    assert.deepEqual([current, behind], [names(), {}]);
    assert.deepEqual(await during(() => stack.up("--refresh", "--expect-no-changes")), []);

    await arm.add().booted;
    const paths = `/etc/{aks-bootstrap,default/kubelet,kubernetes,motd,password,setting,sysctl.d,systemd/system/kubelet*} ${SCRIPTS}`;
    const trees = await onEach(
      `find ${paths} -type f | sort | while read -r f; do stat -c '%a %u %n' $f; sha256sum <$f; done`,
    );
    assert.deepEqual(new Set(trees), new Set([trees[3]]));
    await until("its Node", async () => (await plane.node("gpu000003"))?.metadata.annotations["aks-bootstrap/config"]);
    const { nodes } = JSON.parse((await cli(["status", "--kubeconfig", plane.adminFile, "--json"])).stdout);
    assert.deepEqual(
      nodes.map(({ config, hotfix }) => [config, hotfix]),
      Array(4).fill([configDigest, version]),
    );
    await stack.exported();
    await assertNoTrace();
  });
});
