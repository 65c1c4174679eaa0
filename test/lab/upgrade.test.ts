// Today's code meets a stack that an earlier release left: its state, its running machines and its cluster.
import assert from "node:assert/strict";
import { exists, modeOf, read, STATE, write } from "../support/files";
import { assertHidden } from "../support/specs";
import { Stack } from "../support/stack";
import { CREDENTIALS } from "./control-plane";
import { onEach, RELEASES, SavedStack } from "./upgrade";

const HOST_KEY = "/etc/ssh/ssh_host_ed25519_key";
const UNITS = "app steady own unwanted kubelet containerd aks-flex-node-agent systemd-nspawn@kube1 ssh".split(" ");
/** Health checks, `onChange.run` and the agent each add to one of the files in the top folder. */
const PATHS = `/etc /opt /usr/local /checks /hooks /agent-calls /agent-tokens ${STATE}/joined`;

/** A unit gets a new id at each start, and has none while it is stopped. */
async function invocations(guest) {
  const shown = await guest.sh(`systemctl show -p InvocationID ${UNITS.join(" ")}`);
  return Object.fromEntries(shown.split("\n\n").map((id, index) => [UNITS[index], id]));
}

const fileStamps = async (guest) => (await guest.run(`find ${PATHS} ! -type d -printf '%p %C@\\n' | sort`)).stdout;
const agentCalls = ({ root }) => (exists(root, "agent-calls") ? read(root, "agent-calls").match(/^\w+/gm) : []);
const tokenIn = ({ data }) => `${atob(data["token-id"])}.${atob(data["token-secret"])}`;

/** The ids of what stands for a host, a token, a scale set or its rollout. */
function idsOf(resources) {
  const kept = resources.filter(({ type }) => /:(Files|Token|Instances|VirtualMachineScaleSet)$/.test(type));
  return Object.fromEntries(kept.map(({ urn, id }) => [urn, id]));
}

for (const release of RELEASES) {
  describe(`a site that release ${release} set up`, () => {
    const saved = new SavedStack(release, "site");
    const token = tokenIn(saved.json("cluster").objects.find(({ kind }) => kind === "Secret"));
    const secrets = [
      token.slice(7),
      "the-files-password",
      CREDENTIALS[0],
      saved.json("given").clientKey.split("\n")[3],
    ];
    let stack, plane, hosts, machines, arm;

    beforeEach(async () => {
      [stack, plane] = await Promise.all([Stack.create(""), saved.startCluster()]);
      ({ hosts, machines, arm } = await saved.startSite(stack, plane));
    });
    afterEach(() => plane.stop());

    /** Fails if `work` resets an agent, cordons or deletes a Node, reimages an instance, or replaces a resource or the token. */
    async function assertStaysInService(work: () => Promise<unknown>) {
      const [calls, nodes] = [await onEach(hosts, agentCalls), await plane.request("/api/v1/nodes")];
      await work();
      assert.deepEqual(await onEach(hosts, agentCalls), calls);
      const since = `watch=1&timeoutSeconds=1&resourceVersion=${nodes.body.metadata.resourceVersion}`;
      assert.doesNotMatch(
        await plane.kubectl(`get --raw /api/v1/nodes?${since}`),
        /"unschedulable":true|"DELETED"|"ERROR"/,
      );
      assert.deepEqual(arm?.requests.filter(({ kind }) => /upgrade|reimage/.test(kind)) ?? [], []);

      const { resources } = JSON.parse(await stack.exported()).deployment;
      assert.deepEqual(idsOf(resources), idsOf(saved.json("state").deployment.resources));
      for (const secret of secrets) assertHidden(stack.transcript, secret);
      const { items } = (await plane.request("/api/v1/namespaces/kube-system/secrets")).body;
      assert.deepEqual(
        items.map((secret) => [tokenIn(secret), secret.data.expiration]),
        [[token, undefined]],
      );
    }

    async function assertTouchesNothing(work: () => Promise<unknown>) {
      const observe = () =>
        onEach(machines, async (guest) => [await invocations(guest), (await fileStamps(guest)).split("\n")]);
      const before = await observe();
      await assertStaysInService(work);
      assert.deepEqual(await observe(), before);
    }

    async function assertRefusesOtherHostKeys() {
      const keys = await onEach(hosts, ({ root }) => ({
        [HOST_KEY]: [read(root, HOST_KEY), 0o600],
        [`${HOST_KEY}.pub`]: read(root, `${HOST_KEY}.pub`),
      }));
      await onEach(hosts, (host) => host.newHostKeys());
      const { code, output } = await stack.run("refresh", "--yes", "--skip-preview", "--target", "**:Files::*");
      assert.notEqual(code, 0, output);
      for (const [name, { root }] of Object.entries(hosts)) {
        const { address } = saved.json("machines")[name];
        assert.match(output, new RegExp(`host key.*${address}|${address}.*host key`));
        write(root, keys[name]);
      }
    }

    async function assertDestroys() {
      await stack.destroy();
      for (const [name, host] of Object.entries(hosts)) {
        const { root } = host;
        const ours = ["app/password", "systemd/system/app.service", "aks-bootstrap/bootstrap.yaml", "default/kubelet"];
        assert.deepEqual(
          [name, read(root, "etc/motd"), modeOf(root, "etc/motd"), ours.filter((path) => exists(root, "etc", path))],
          [name, "the host's own\n", 0o640, []],
        );
        const { stdout } = await host.run("systemctl is-active app steady kubelet aks-flex-node-agent");
        assert.doesNotMatch(stdout, /^activ/m, name);
      }
      assert.deepEqual(agentCalls(hosts.agent), ["preflight", "start", "reset"]);
      assert.equal(await hosts.two.sh("systemctl is-active own"), "active");
      if (release === "0.1") return;

      const found = "systemctl is-enabled unwanted; systemctl is-active unwanted; sysctl -n net.ipv4.tcp_fin_timeout";
      assert.equal(await hosts.two.sh(found), "enabled\nactive\n60");
      assert.deepEqual(
        [agentCalls(hosts.member), await plane.node("member")],
        [["preflight", "start", "reset"], undefined],
      );
      assert.doesNotMatch(
        await plane.kubectl("get secrets,clusterrolebindings -A"),
        /bootstrap-token-|aks-bootstrap-\w{12}-/,
      );
      assert.deepEqual(stack.azure.scaleSets, {});
    }

    it("is upgraded with nothing touched, then takes a change, and is given back when destroyed", async () => {
      await assertTouchesNothing(async () => {
        assert.doesNotMatch(await stack.preview(), /impact:.*\b(restarts|drains|reboots|reimages|resets)\b/);
        await stack.up();
      });
      const outputs = JSON.parse((await stack.start("stack", "output", "--json", "--show-secrets").result).stdout);
      const hostKeys = await onEach(hosts, ({ root }) => read(root, `${HOST_KEY}.pub`).split(" ", 2).join(" "));
      assert.deepEqual([outputs.hostKeys, outputs.token], [hostKeys, token]);
      await assertRefusesOtherHostKeys();

      const before = await onEach(machines, invocations);
      await assertStaysInService(() => stack.set({ version: 3 }).up());
      const [app, daemon] = [["app", "own"], ["aks-flex-node-agent"]];
      const restarts = { one: app, two: app, custom: ["kubelet"], agent: daemon, member: daemon };
      for (const [name, guest] of Object.entries(machines)) {
        const after = await invocations(guest);
        assert.deepEqual(
          [name, read(guest.root, "etc/motd"), UNITS.filter((unit) => after[unit] !== before[name][unit])],
          [name, "version 3\n", restarts[name] ?? []],
        );
      }
      await assertDestroys();
    });

    it("shows no drift in a refresh, and is destroyed straight from the old state", async () => {
      assert.doesNotMatch(await stack.refresh(), /mends these/);
      await saved.load(stack);
      await assertDestroys();
    });
  });
}
