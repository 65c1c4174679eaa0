// Stands in for Azure's scale sets. Like Azure, it takes the whole body on every update, and never
// returns custom data or protected settings. It keeps what it was sent in the file $AZURE_STAND_IN.
import { readFileSync, writeFileSync } from "node:fs";
import { provider } from "@pulumi/pulumi";
import { mapTree } from "../../core/tree";
import { plain } from "./plain";

const file = process.env.AZURE_STAND_IN!;
const load = () => JSON.parse(readFileSync(file, "utf8"));

function answer(body) {
  const visible = mapTree(body, (value, path) =>
    ["customData", "protectedSettings"].includes(path.at(-1)) ? undefined : value,
  );
  return { ...visible, name: body.vmScaleSetName };
}

function put(call: string, properties) {
  const azure = load();
  const body = plain(properties);
  azure.calls.push(call);
  azure.scaleSets[body.vmScaleSetName] = body;
  writeFileSync(file, JSON.stringify(azure));
  return answer(body);
}

void provider.main(
  {
    version: "3.28.0",
    check: async (_urn, _olds, inputs) => ({ inputs }),
    diff: async () => ({}),
    create: async (_urn, inputs) => ({ id: `/scaleSets/${plain(inputs).vmScaleSetName}`, outs: put("create", inputs) }),
    update: async (_id, _urn, _olds, inputs) => ({ outs: put("update", inputs) }),
    invoke: async (_token, { vmScaleSetName }) => {
      const { scaleSets, outage } = load();
      if (outage) throw new Error('Status=429 Code="TooManyRequests"');
      if (!scaleSets[vmScaleSetName]) throw new Error('Status=404 Code="ResourceNotFound"');
      return { outputs: answer(scaleSets[vmScaleSetName]) };
    },
  },
  process.argv.slice(2),
);
