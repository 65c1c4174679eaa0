// Today's code meets hosts on which an earlier release left an update from version 1 to 2 unfinished.
import assert from "node:assert/strict";
import { exists, modeOf, read, snapshot, STATE } from "../support/files";
import { Stack } from "../support/stack";
import { Guest } from "./guest";
import { onEach, RELEASES, SavedStack } from "./upgrade";

const LEFTOVERS = `find /etc /opt ${STATE} -name '.aks-bootstrap-stage' -o -name 'aks-bootstrap-recover.service' \
  -o -path '${STATE}/*' -regex '.*/\\(journal\\|held\\|rebooted\\|backups\\|applier\\)'`;

for (const release of RELEASES) {
  describe(`hosts that release ${release} left with an open journal`, () => {
    const saved = new SavedStack(release, "journals");
    let stack, hosts;

    beforeEach(async () => {
      [stack, hosts] = await Promise.all([Stack.create(""), saved.startHosts()]);
      await saved.load(stack);
    });
    afterEach(Guest.stopAll);

    async function assertSettled(motd: string, mode: number, apps: string[]) {
      for (const [name, host] of Object.entries(hosts)) {
        const { root } = host;
        const found = exists(root, "opt/app") ? Object.keys(snapshot(`${root}/opt/app`)) : [];
        assert.deepEqual([name, read(root, "etc/motd"), modeOf(root, "etc/motd"), found], [name, motd, mode, apps]);
        assert.deepEqual([await host.sh(LEFTOVERS), await host.sh("systemctl is-active own")], ["", "active"]);
      }
    }

    const assertAt = (version: number) => assertSettled(`version ${version}\n`, 0o644, [`/${version}/app.conf`]);
    const assertGivenBack = () => assertSettled("the host's own\n", 0o640, []);

    it("finish that update, then take another, and are given back when destroyed", async () => {
      assert.match(await stack.preview(), /impact: FlexNode "interrupted".*restarts own.service/);
      await stack.up();
      await assertAt(2);
      await stack.set({ version: 3 }).up();
      await assertAt(3);
      await stack.destroy();
      await assertGivenBack();
    });

    it("go back with a refresh, if the program has gone back", async () => {
      await stack.set({ version: 1 }).up("--refresh");
      await assertAt(1);
    });

    it("keep the journal through a refresh, and are destroyed straight from the old state", async () => {
      const journals = () => onEach(hosts, ({ root }) => [read(root, STATE, "journal"), read(root, "etc/motd")]);
      const before = await journals();
      await stack.refresh();
      assert.deepEqual(await journals(), before);
      await saved.load(stack);
      await stack.destroy();
      await assertGivenBack();
    });
  });
}
