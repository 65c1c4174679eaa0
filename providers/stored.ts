// The short forms in which Pulumi stores a host's inputs and its plan.
import { sha256 } from "../core/basics/bytes";
import { NODE_PATHS } from "../core/basics/node-paths";
import { memoiseLatest } from "../core/basics/memoise";
import { isRecord, mapTree, sortKeys } from "../core/basics/tree";
import { outlineOf } from "../core/plan/outline";
import type { StreamFile } from "../core/plan/plan";
import { secretsInFile } from "../core/preview/secrets";
import { digestOfPacked, packPlan, unpackPlan } from "./packed-plans";
import { storable, UNKNOWN_VALUE } from "./properties";
import type { Properties } from "./properties";
import { SECRET_NAMES } from "./state";
import type { State } from "./state";

const READ_LATER: readonly string[] = [NODE_PATHS.contract, NODE_PATHS.flexConfig];
const INSTALL_SETTING = /^\s*(WantedBy|RequiredBy|Alias|Also)\s*=/m;

/**
 * A refresh and a delete have only the state. They must be able to mask a secret in what the host prints, and a dry run
 * reads from a unit's file which links enable it.
 */
export function isNeededLater(file: StreamFile): boolean {
  const enablesUnit = "content" in file && INSTALL_SETTING.test(file.content.toString("latin1"));
  return READ_LATER.includes(file.path) || enablesUnit || secretsInFile(file).length > 0;
}

const asOutline = memoiseLatest((packed) => packPlan(outlineOf(unpackPlan(packed), isNeededLater)));

/** The outputs, in which most files are only a digest. */
export function storedOutputs(state: State): Properties {
  return storable({ ...state, plan: asOutline(state.plan) });
}

function digestOfInput(name: string, value: unknown): string {
  if (name === "plan" && typeof value === "string") return digestOfPacked(value);
  return sha256(JSON.stringify(mapTree(value, (item) => (isRecord(item) ? sortKeys(item) : item))));
}

/** The outputs hold each secret input, so the inputs need only its digest, which Pulumi keeps secret too. */
export function storedInputs(inputs: Properties): Properties {
  const digests = SECRET_NAMES.flatMap((name) =>
    inputs[name] === undefined || inputs[name] === UNKNOWN_VALUE
      ? []
      : [[name, digestOfInput(name, inputs[name])] as const],
  );
  return { ...inputs, ...Object.fromEntries(digests) };
}
