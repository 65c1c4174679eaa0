import * as pulumi from "@pulumi/pulumi";
import { FlexNode, NodeConfig } from "pulumi-aks-bootstrap";
import type { FlexConnection } from "pulumi-aks-bootstrap";
import { create } from "pulumi-aks-bootstrap/provider";
import { asFiles, scripts } from "./measure";

let count = 0;

/** What the engine would hand to the provider for a node with these files. */
function inputsFor(
  files: Readonly<Record<string, string>>,
  connection: FlexConnection,
): Promise<Record<string, unknown>> {
  return new Promise((resolve) => {
    const newResource = ({ type, inputs }: pulumi.runtime.MockResourceArgs): pulumi.runtime.MockResourceResult => {
      const plain = JSON.stringify(inputs, (_key, value: unknown): unknown => pulumi.runtime.unwrapRpcSecret(value));
      const parsed: unknown = JSON.parse(plain);
      if (type.endsWith(":Files") && typeof parsed === "object") resolve({ ...parsed, owner: "bench" });
      return { id: "id", state: { knownKeys: {} } };
    };
    void pulumi.runtime.setMocks({ newResource, call: () => ({}) }).then(() => {
      const name = `node-${count++}`;
      new FlexNode(name, { config: new NodeConfig(name, { distro: "other", files: asFiles(files) }), connection });
    });
  });
}

/** A contender that replaces all of a node's files in each round, through the provider but with no engine. */
export async function replacer(
  files: number,
  connection: FlexConnection,
): Promise<(round: number) => Promise<unknown>> {
  const [even, odd] = [await inputsFor(scripts(files, 0), connection), await inputsFor(scripts(files, 1), connection)];
  return (round) => create(round % 2 === 0 ? even : odd);
}
