// Stands in for azure-native's plugin and for Azure. Like Azure, it takes the whole body on every update, holds it to
// the rules in azure-rules.ts, and never returns custom data or protected settings. Like the plugin, it checks none
// of that in a preview. It keeps what it was sent in a file, where tests also put what exists.
import { readFileSync, writeFileSync } from "node:fs";
import { mapTree } from "../../core/basics/tree";
import { accessToken, scaleSetId } from "./arm";
import { brokenRules, RULES, withDefaults } from "./azure-rules";
import { plain } from "./plain";

const load = (file: string) => JSON.parse(readFileSync(file, "utf8"));

function answer(body, azure) {
  const visible = mapTree(withDefaults(body, azure), (value, path) =>
    ["customData", "protectedSettings", "userData"].includes(path.at(-1)) ? undefined : value,
  );
  return { ...visible, name: body.vmScaleSetName };
}

function put(file: string, call: string, properties) {
  const azure = load(file);
  const body = plain(properties);
  const [broken] = brokenRules(body, azure.scaleSets[body.vmScaleSetName], azure);
  if (broken) throw new Error(`Status=400 Code="${RULES[broken].code}" Message="${RULES[broken].message}"`);
  azure.calls.push(call);
  azure.scaleSets[body.vmScaleSetName] = body;
  writeFileSync(file, JSON.stringify(azure));
  return answer(body, azure);
}

function remove(file: string, properties) {
  const azure = load(file);
  azure.calls.push("delete");
  delete azure.scaleSets[plain(properties).vmScaleSetName];
  writeFileSync(file, JSON.stringify(azure));
}

const FUNCTIONS = {
  "azure-native:compute:getVirtualMachineScaleSet": (azure, { vmScaleSetName }) =>
    azure.scaleSets[vmScaleSetName] && answer(azure.scaleSets[vmScaleSetName], azure),
  "azure-native:containerservice:getManagedCluster": (azure, { resourceName }) => azure.clusters?.[resourceName],
  "azure-native:containerservice:listManagedClusterUserCredentials": (azure, { resourceName }) =>
    azure.kubeconfigs?.[resourceName] && {
      kubeconfigs: [{ name: "clusterUser", value: btoa(azure.kubeconfigs[resourceName]) }],
    },
  "azure-native:authorization:getClientToken": (azure) => ({ token: accessToken(azure.endpoint) }),
  "azure-native:network:getVirtualNetwork": (azure, { virtualNetworkName }) => azure.networks?.[virtualNetworkName],
};

export const azureResources = (file: string) => ({
  create: (inputs) => ({ id: scaleSetId(plain(inputs)), outs: put(file, "create", inputs) }),
  update: (_id, _olds, inputs) => ({ outs: put(file, "update", inputs) }),
  delete: (_id, properties) => remove(file, properties),
  invoke(token: string, args) {
    const azure = load(file);
    if (azure.outage) throw new Error('Status=429 Code="TooManyRequests"');
    const outputs = FUNCTIONS[token](azure, plain(args));
    if (!outputs) throw new Error('Status=404 Code="ResourceNotFound"');
    return outputs;
  },
});
