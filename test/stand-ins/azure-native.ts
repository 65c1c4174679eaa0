// Serves the stand-in for azure-native to the engine, from the file $AZURE_STAND_IN.
import { provider } from "@pulumi/pulumi";
import { azureResources } from "./azure-resources";

const azure = azureResources(process.env.AZURE_STAND_IN!);

void provider.main(
  {
    version: "3.28.0",
    check: async (_urn, _olds, inputs) => ({ inputs }),
    diff: async () => ({}),
    create: async (_urn, inputs) => azure.create(inputs),
    update: async (id, _urn, olds, inputs) => azure.update(id, olds, inputs),
    delete: async (id, _urn, properties) => azure.delete(id, properties),
    invoke: async (token, args) => ({ outputs: azure.invoke(token, args) }),
  },
  process.argv.slice(2),
);
