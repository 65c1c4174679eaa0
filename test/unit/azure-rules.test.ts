import assert from "node:assert/strict";
import { mergeDeep } from "../../core/basics/tree";
import { brokenRules, RULES } from "../stand-ins/azure-rules";

const AZURE = {
  images: { "/tl": { securityType: "TrustedLaunch" } },
  backendPools: { "/pool": "/vnet", "/far": "/other" },
};
const address = (...pools) => ({
  subnet: { id: "/vnet/subnets/a" },
  loadBalancerBackendAddressPools: pools.map((id) => ({ id })),
});
const withProfile = (virtualMachineProfile) => ({ virtualMachineProfile });
const withAddresses = (ipConfigurations) =>
  withProfile({ networkProfile: { networkInterfaceConfigurations: [{ ipConfigurations }] } });
const withDisk = (osDisk) => withProfile({ storageProfile: { osDisk } });
const withExtensions = (...extensions) => withProfile({ extensionProfile: { extensions } });

const SOUND = mergeDeep(withAddresses([address("/pool")]), {
  zones: ["1", "2"],
  orchestrationMode: "Uniform",
  upgradePolicy: { mode: "Manual" },
  virtualMachineProfile: {
    priority: "Spot",
    osProfile: { adminUsername: "a", computerNamePrefix: "p", customData: "x".repeat(87_380) },
    storageProfile: { imageReference: { id: "/image" }, osDisk: {} },
    securityProfile: { securityType: "TrustedLaunch", uefiSettings: { secureBootEnabled: true } },
  },
});

const BREAKS = {
  "health for Rolling": { upgradePolicy: { mode: "Rolling" } },
  "health for repairs": { automaticRepairsPolicy: { enabled: true } },
  "Trusted Launch": withProfile({
    storageProfile: { imageReference: { id: "/tl" } },
    securityProfile: { securityType: "Standard" },
  }),
  "disk size": withDisk({ diskSizeGB: 29 }),
  "one of each extension": withExtensions({ name: "a", type: "CustomScript" }, { name: "b", type: "CustomScript" }),
  "extension order": withExtensions({ name: "a", provisionAfterExtensions: ["b"] }),
  "custom data size": withProfile({ osProfile: { customData: "x".repeat(87_381) } }),
  "addresses on an interface": withAddresses(Array(257).fill(address())),
  "backend pools": withAddresses([address("/far")]),
  "number of tags": { tags: Object.fromEntries(Array.from({ length: 51 }, (_, index) => [index, ""])) },
  "tag names": { tags: { team: "", Team: "" } },
  zones: { zones: ["1"] },
  "OS disk type": withDisk({ managedDisk: { storageAccountType: "Premium_LRS" } }),
  "orchestration mode": { orchestrationMode: "Flexible" },
  "ephemeral disk": withDisk({ diffDiskSettings: { option: "Local" } }),
  "admin name": withProfile({ osProfile: { adminUsername: "b" } }),
  "computer name prefix": withProfile({ osProfile: { computerNamePrefix: "q" } }),
  priority: withProfile({ priority: "Regular", evictionPolicy: "Deallocate" }),
  "eviction policy": withProfile({ evictionPolicy: "Delete" }),
  "secure boot": withProfile({ securityProfile: { uefiSettings: { secureBootEnabled: false } } }),
};

describe("the stand-in for Azure", () => {
  it("takes a sound body, and the changes that Azure allows", () => {
    const allowed = mergeDeep(withExtensions({ type: "ApplicationHealthLinux" }), {
      zones: ["1", "2", "3"],
      upgradePolicy: { mode: "Rolling" },
      ...withDisk({ diskSizeGB: 64 }),
    });
    assert.deepEqual(
      [brokenRules(SOUND, undefined, AZURE), brokenRules(mergeDeep(SOUND, allowed), SOUND, AZURE)],
      [[], []],
    );
  });

  for (const rule of Object.keys(RULES)) {
    it(`rejects a body that breaks its rule on ${rule}`, () =>
      assert.deepEqual(brokenRules(mergeDeep(SOUND, BREAKS[rule]), SOUND, AZURE), [rule]));
  }
});
