import * as pulumi from "@pulumi/pulumi";
import { FlexNode, NodeConfig } from "pulumi-aks-bootstrap";
import type { FlexConnection } from "pulumi-aks-bootstrap";
import { create, delete as destroy, update } from "pulumi-aks-bootstrap/provider";
import { asFiles, scripts } from "./measure";

const waiting = new Map<string, (inputs: Record<string, unknown>) => void>();

const mocked = pulumi.runtime.setMocks({
  call: () => ({}),
  newResource({ type, name, inputs }): pulumi.runtime.MockResourceResult {
    const plain: unknown = JSON.parse(
      JSON.stringify(inputs, (_key, value: unknown): unknown => pulumi.runtime.unwrapRpcSecret(value)),
    );
    if (type.endsWith(":Files") && typeof plain === "object") waiting.get(name)?.({ ...plain });
    return { id: "id", state: {} };
  },
});

/** What the engine would hand to the provider for a node with these files. */
async function inputsFor(
  files: Readonly<Record<string, string>>,
  connection: FlexConnection,
): Promise<Record<string, unknown>> {
  await mocked;
  const name = `node-${waiting.size}`;
  new FlexNode(name, { config: new NodeConfig(name, { distro: "other", files: asFiles(files) }), connection });
  return new Promise((resolve) => waiting.set(name, resolve));
}

/** Two contenders, to race in this order: one creates a node's files, and the other destroys them. */
export async function creatorAndDestroyer(
  files: Readonly<Record<string, string>>,
  connection: FlexConnection,
): Promise<(() => Promise<unknown>)[]> {
  const inputs = await inputsFor(files, connection);
  let created: Awaited<ReturnType<typeof create>> = { id: "" };
  return [
    async (): Promise<unknown> => (created = await create(inputs)),
    (): Promise<unknown> => destroy(created.id, created.outs ?? {}),
  ];
}

/**
 * A contender that replaces all of a node's files in each round, through the provider but with no engine.
 * With an empty `id` the applier keeps no ledger, as at a first boot.
 */
export async function replacer(
  files: number,
  connection: FlexConnection,
  id: string,
): Promise<(round: number) => Promise<unknown>> {
  const [even, odd] = [await inputsFor(scripts(files, 0), connection), await inputsFor(scripts(files, 1), connection)];
  const results = { knownKeys: {}, hasJoined: false, changed: [], skipped: [], drifted: [], needsRetry: false };
  return (round) =>
    round % 2 === 0 ? update(id, { ...odd, ...results }, even) : update(id, { ...even, ...results }, odd);
}
