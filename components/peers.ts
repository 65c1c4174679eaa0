// azure-native is a large and optional peer, so each of its modules is loaded only by the component that needs it.
import * as pulumi from "@pulumi/pulumi";

interface Modules {
  authorization: typeof import("@pulumi/azure-native/authorization");
  compute: typeof import("@pulumi/azure-native/compute");
  containerservice: typeof import("@pulumi/azure-native/containerservice");
  network: typeof import("@pulumi/azure-native/network");
}

export function loadAzure<Name extends keyof Modules>(name: Name, user: string = "NodePool"): Modules[Name] {
  try {
    require.resolve("@pulumi/azure-native");
  } catch {
    throw new pulumi.RunError(`${user} needs @pulumi/azure-native; run: npm install @pulumi/azure-native`);
  }
  return require(`@pulumi/azure-native/${name}`);
}
