// The optional peers are large, so each is loaded only by the component that needs it.
import type * as authorization from "@pulumi/azure-native/authorization";
import type * as compute from "@pulumi/azure-native/compute";
import type * as containerservice from "@pulumi/azure-native/containerservice";
import type * as network from "@pulumi/azure-native/network";
import * as pulumi from "@pulumi/pulumi";

function requireInstalled(name: string, user: string): void {
  try {
    require.resolve(name);
  } catch {
    throw new pulumi.RunError(`${user} needs ${name}; run: npm install ${name}`);
  }
}

export function loadCompute(): typeof compute {
  requireInstalled("@pulumi/azure-native", "NodePool");
  return require("@pulumi/azure-native/compute");
}

export function loadAuthorization(): typeof authorization {
  return require("@pulumi/azure-native/authorization");
}

export function loadNetwork(): typeof network {
  requireInstalled("@pulumi/azure-native", "NodePool");
  return require("@pulumi/azure-native/network");
}

export function loadContainerService(): typeof containerservice {
  requireInstalled("@pulumi/azure-native", "getAksCluster");
  return require("@pulumi/azure-native/containerservice");
}
