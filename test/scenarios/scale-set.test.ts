// What Azure allows, and what an update must not lose.
import assert from "node:assert/strict";
import { backendPool, POOL, STOCK_IMAGES, VNET_ID } from "../support/azure";
import { scratch, STATE } from "../support/files";
import { run } from "../support/processes";
import { sample, withContract } from "../support/specs";
import { DirectStack } from "../support/direct-stack";

const PROGRAM = `
  for (const [name, { spec = given.spec, ...pool }] of Object.entries(given.pools))
    new NodePool(name, { config: new NodeConfig(name, spec), ...given.pool, ...pool });`;

const stackWith = (pools) =>
  DirectStack.create(PROGRAM, { spec: sample, pool: { ...POOL, location: "westus2" }, pools });
const profileOf = (stack: DirectStack, name: string) => stack.azure.scaleSets[name].virtualMachineProfile;
const primaryAddress = (profile) => profile.networkProfile.networkInterfaceConfigurations[0].ipConfigurations[0];

const STOCK = { ...sample, provisioner: { kind: "aks" } };
const ACL = { ...sample, distro: "acl" };
const TRUSTED = { securityType: "TrustedLaunch", uefiSettings: { secureBootEnabled: true, vTpmEnabled: true } };

describe("a pool's scale set", () => {
  it("gets Trusted Launch, room on the disk and a health source where they are needed, and keeps them", async () => {
    const image = `${STOCK_IMAGES}/2404gen2TLcontainerd/versions/latest`;
    const probe = { virtualMachineProfile: { networkProfile: { healthProbe: { id: "/probe" } } } };
    const stack = await stackWith({
      acl: { spec: ACL },
      stock: { spec: STOCK, image, upgradePolicy: "Rolling" },
      unsigned: { trustedLaunch: { secureBoot: false }, scaleSet: { automaticRepairsPolicy: { enabled: true } } },
      probed: { upgradePolicy: "Rolling", scaleSet: probe },
      port: { spec: withContract({ kubeletFlags: { "healthz-port": 10300 } }), upgradePolicy: "Rolling" },
    });
    stack.editAzure((azure) => (azure.images = { [image]: { securityType: "TrustedLaunch" } }));
    await stack.up();
    const extensions = (name) => profileOf(stack, name).extensionProfile?.extensions.map(({ type }) => type);
    assert.deepEqual(
      ["acl", "stock", "unsigned", "probed"].map((name) => [
        profileOf(stack, name).securityProfile,
        profileOf(stack, name).storageProfile.osDisk.diskSizeGB,
        extensions(name),
      ]),
      [
        [TRUSTED, undefined, undefined],
        [TRUSTED, 128, ["CustomScript", "ApplicationHealthLinux"]],
        [
          { ...TRUSTED, uefiSettings: { secureBootEnabled: false, vTpmEnabled: true } },
          undefined,
          ["ApplicationHealthLinux"],
        ],
        [undefined, undefined, undefined],
      ],
    );
    const [{ typeHandlerVersion, settings }] = profileOf(stack, "port").extensionProfile.extensions;
    assert.deepEqual(
      [typeHandlerVersion, settings],
      ["1.0", { protocol: "http", port: 10300, requestPath: "/healthz" }],
    );
    await stack.assertNoChange();
  });

  it("keeps the disk and the security type that it was made with before those defaults", async () => {
    const stack = await stackWith({
      acl: { spec: ACL, trustedLaunch: false },
      stock: { spec: STOCK, osDisk: { sizeGb: 30 } },
    });
    await stack.up();
    const output = await stack.set({ pools: { acl: { spec: ACL }, stock: { spec: STOCK } } }).up();
    assert.deepEqual(
      [profileOf(stack, "acl").securityProfile, profileOf(stack, "stock").storageProfile.osDisk.diskSizeGB],
      [undefined, undefined],
    );
    assert.match(output, /warning: osDisk.sizeGb: a stock AKS image nearly fills its 30 GB/);
  });

  it("refuses in the preview each change that Azure cannot make, and makes those that it can", async () => {
    const before = { zones: ["1", "2"], spot: true, trustedLaunch: true };
    const stack = await stackWith({ gpu: before });
    await stack.up();
    const profile = { evictionPolicy: "Deallocate", osProfile: { computerNamePrefix: "other" } };
    const cases = [
      {
        after: {
          adminUsername: "ops",
          zones: ["2"],
          location: "eastus",
          trustedLaunch: { secureBoot: false },
          osDisk: { type: "StandardSSD_LRS" },
          scaleSet: { virtualMachineProfile: profile },
        },
        refused: [
          "region",
          "admin account",
          "computer name prefix",
          "eviction policy",
          "secure boot setting",
          "OS disk type",
          "zone 1",
        ],
      },
      { after: { spot: false, osDisk: { ephemeral: true } }, refused: ["priority", "kind of OS disk"] },
    ];
    for (const { after, refused } of cases) {
      const output = await stack
        .set({ pools: { gpu: { ...before, ...after } } })
        .fails(/add a second NodePool/, "preview");
      const found = Array.from(
        output.matchAll(/Azure cannot (?:change a scale set's (.*?), which|take (.*?) out)/g),
        (match) => match[1] ?? match[2],
      );
      assert.deepEqual([...new Set(found)], refused);
    }
    await stack.fails(/Azure cannot change/);
    assert.deepEqual(stack.azure.calls, ["create"]);

    await stack
      .set({ pools: { gpu: { ...before, location: "West US 2", zones: ["1", "2", "3"], trustedLaunch: false } } })
      .up();
    assert.deepEqual(profileOf(stack, "gpu").securityProfile, { securityType: "Standard" });
    await stack.assertNoChange();
  });

  it("stays in the pools that the cloud provider adds, and leaves those that the program drops", async () => {
    const [inbound, internal] = [
      backendPool("kubernetes", "kubernetes"),
      backendPool("kubernetes-internal", "kubernetes"),
    ];
    const [web, other] = [backendPool("web", "web"), backendPool("mine", "other")];
    const stack = await stackWith({ listed: { loadBalancerBackendPoolIds: [web, other] }, bare: {} });
    stack.editAzure(
      (azure) => (azure.backendPools = Object.fromEntries([inbound, internal, web, other].map((id) => [id, VNET_ID]))),
    );
    await stack.up();
    stack.editAzure(({ scaleSets }) => {
      for (const { virtualMachineProfile } of Object.values(scaleSets))
        (primaryAddress(virtualMachineProfile).loadBalancerBackendAddressPools ??= []).push(
          { id: inbound },
          { id: internal },
        );
    });
    await stack
      .set({ spec: withContract({ labels: {} }), pools: { listed: { loadBalancerBackendPoolIds: [other] }, bare: {} } })
      .up();
    const poolsOf = (name) =>
      primaryAddress(profileOf(stack, name)).loadBalancerBackendAddressPools.map(({ id }) => id);
    assert.deepEqual(
      [poolsOf("listed"), poolsOf("bare")],
      [
        [other, inbound, internal],
        [inbound, internal],
      ],
    );
    await stack.assertNoChange();
  });

  it("refuses user data under Ignition, a second script, and Rolling with no health port", async () => {
    const script = {
      virtualMachineProfile: { extensionProfile: { extensions: [{ name: "mine", type: "CustomScript" }] } },
    };
    const stack = await stackWith({});
    for (const { gpu, message } of [
      {
        gpu: { spec: { ...sample, distro: "flatcar" }, userData: true },
        message: /userData: cannot be used on flatcar/,
      },
      { gpu: { spec: STOCK, scaleSet: script }, message: /a second CustomScript extension/ },
      {
        gpu: { spec: withContract({ kubeletFlags: { "healthz-port": 0 } }), upgradePolicy: "Rolling" },
        message: /needs kubelet's health port/,
      },
    ]) {
      await stack.set({ pools: { gpu } }).fails(message, "preview");
    }
  });

  it("warns of an undrained reimage, a missing cluster, a missing providerID and a lost taint", async () => {
    const spec = withContract({ apiServer: "demo.hcp.westus2.azmk8s.io", taints: ["a:NoSchedule", "a:NoExecute"] });
    const gpu = { spec, upgradePolicy: "Automatic", autoscaling: { clusterName: "demo", min: 0, max: 9 } };
    const stack = await stackWith({ gpu });
    const first = await stack.up();
    for (const warning of [
      /cluster: is not set/,
      /autoscaling: .*no providerID/,
      /taints\[0\]: needs the same scale-set tag/,
    ])
      assert.match(first, warning);
    assert.doesNotMatch(await stack.preview(), /without draining/);
    assert.match(
      await stack.set({ pools: { gpu: { ...gpu, image: "/new" } } }).preview(),
      /warning: image: .*without draining/,
    );
  });

  it("with reportFirstBoot fails its extension when the first boot did", async () => {
    const stack = await stackWith({ gpu: { reportFirstBoot: true } });
    await stack.up();
    const [{ protectedSettings }] = profileOf(stack, "gpu").extensionProfile.extensions;
    const outcome = async (lines: string) => {
      const root = scratch({ [`${STATE}/status`]: `#aks-bootstrap-status\t1\n${lines}\n` });
      const { code, stderr } = await run("sh", [
        "-c",
        protectedSettings.commandToExecute.replaceAll(STATE, root + STATE),
      ]);
      return [code === 0, stderr.includes(lines)];
    };
    assert.deepEqual(await outcome("applied\t/a\tcreated\n#exit\t0"), [true, true]);
    assert.deepEqual(await outcome("failed\tstaging\n#exit\t3"), [false, true]);
    assert.deepEqual(await outcome("warning\tkubelet\tnot installed\n#exit\t0"), [false, true]);
  });
});
