import assert from "node:assert/strict";
import { join } from "node:path";
import { stringify } from "yaml";
import { decodeCustomData, loadSpec, renderCustomData, SpecError } from "../../core";
import { compile } from "../../core/compile/compile";
import { formatProblem } from "../../core/basics/problems";
import { FIXTURES, read, scratch } from "./files";

export const SAMPLE_FILE = join(FIXTURES, "node.yaml");
export const SAMPLE_TEXT = read(SAMPLE_FILE);
export const sample = loadSpec(SAMPLE_FILE);
export const contract = sample.contract!;
export const TOKEN_SECRET = "0123456789abcdef";

const GUID = "11111111-2222-3333-4444-555555555555";
export const SUBNET_ID = `/subscriptions/${GUID}/resourceGroups/net-rg/providers/Microsoft.Network/virtualNetworks/vnet/subnets/nodes`;
export const flex = {
  kind: "flex",
  clusterResourceId: `/subscriptions/${GUID}/resourceGroups/rg/providers/Microsoft.ContainerService/managedClusters/demo`,
} as const;
export const aks = {
  kind: "aks",
  subscriptionId: GUID,
  resourceGroup: "nodes-rg",
  location: "westus2",
  vnetName: "vnet",
  routeTable: "routes",
  vmSize: "Standard_D4s_v5",
} as const;

export const withContract = (changes) => ({ ...sample, contract: { ...contract, ...changes } });
export const filesOf = (spec) => decodeCustomData(renderCustomData(spec));
export const specFile = (text: string | Buffer) => join(scratch({ "node.yaml": text }), "node.yaml");
export const saved = (spec) => specFile(stringify(spec));

export const warningsOf = (spec) => compile(spec).warnings.map(formatProblem);

/** The message with which `work` refuses its input. */
export function refusal(work: () => unknown): string {
  try {
    work();
  } catch (error) {
    if (error instanceof SpecError) return error.message;
    throw error;
  }
  assert.fail("the input was accepted");
}

/** Fails if `text` holds `secret` plainly, in hex, or in base64 at any alignment. */
export function assertHidden(text: string, secret: string) {
  const base64 = [0, 1, 2].map((pad) =>
    Buffer.from("_".repeat(pad) + secret)
      .toString("base64")
      .slice(4, -4),
  );
  for (const form of [secret, Buffer.from(secret).toString("hex"), ...base64]) {
    assert.ok(
      !text.includes(form),
      `found ${form} in:\n${text.slice(Math.max(0, text.indexOf(form) - 200), text.indexOf(form) + 50)}`,
    );
  }
  // The start of any gzip stream, in base64: custom data or a packed plan.
  assert.doesNotMatch(text, /H4sIAAAA/);
}
