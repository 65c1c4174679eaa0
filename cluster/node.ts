// One Node object: reading it, changing it, and whose cordon it has.
import { deadlineIn, retryErrors } from "../core/basics/poll";
import { fieldAt } from "../core/basics/tree";
import { FIELD_MANAGER, hasStatus } from "./api";
import type { Api, Node } from "./api";

/** What we write on a Node. docs/formats.md lists them, and applier/scripts/setup/announce.sh writes the first three too. */
export const ANNOTATIONS = {
  config: "aks-bootstrap/config",
  hotfix: "aks-bootstrap/hotfix",
  hotfixResult: "aks-bootstrap/hotfix-result",
  cordoned: "aks-bootstrap/cordoned",
  managed: "aks-bootstrap/managed",
} as const;

/** An empty annotation counts as missing. */
export function annotationOf(node: Node, name: keyof typeof ANNOTATIONS): string | undefined {
  return node.metadata?.annotations?.[ANNOTATIONS[name]] || undefined;
}

/** A JSON merge patch, in which `null` takes a key out. */
export interface NodePatch {
  readonly labels?: Readonly<Record<string, string | null>>;
  readonly annotations?: Readonly<Record<string, string | null>>;
  readonly spec?: Readonly<Record<string, unknown>>;
}

/** A Node that has just rebooted is written many times in a row, by kubelet and by the controllers. */
const CONFLICT_SECONDS = 60;
const CONFLICT_PAUSE_MS = 100;

/** If someone has uncordoned it since, and cordoned it again, then our annotation is left over and the cordon is theirs. */
export function hasOurCordon(node: Node): boolean {
  const isTheirs = node.metadata?.managedFields?.some(
    ({ manager, fieldsV1 }) => manager !== FIELD_MANAGER && fieldAt(fieldsV1, "f:spec", "f:unschedulable"),
  );
  return node.spec?.unschedulable === true && annotationOf(node, "cordoned") !== undefined && !isTheirs;
}

export class ClusterNode {
  constructor(
    readonly api: Api,
    readonly name: string,
  ) {}

  /** Returns nothing when the cluster has no such Node. */
  read(): Promise<Node | undefined> {
    return this.api.find(`read the Node ${this.name}`, ({ core }) => core.readNode({ name: this.name }));
  }

  /** Calls `decide` again if the Node changes meanwhile, so that nobody else's change is lost. Skips a missing Node. */
  async update(verb: string, decide: (node: Node) => NodePatch | undefined): Promise<void> {
    const attempt = async (): Promise<void> => {
      const node = await this.read();
      const patch = node && decide(node);
      if (!patch) return;
      const { labels, annotations, spec } = patch;
      const body = { metadata: { resourceVersion: node.metadata?.resourceVersion, labels, annotations }, spec };
      await this.api.find(`${verb} the Node ${this.name}`, ({ core }) =>
        core.patchNode({ name: this.name, body, fieldManager: FIELD_MANAGER }),
      );
    };
    const isConflict = (error: Error): boolean => hasStatus(error, 409);
    await retryErrors(deadlineIn(CONFLICT_SECONDS), attempt, isConflict, () => CONFLICT_PAUSE_MS);
  }

  /** The cordon and the note that it is ours are one write, so no crash can part them. */
  cordon(): Promise<void> {
    const patch = { annotations: { [ANNOTATIONS.cordoned]: new Date().toISOString() }, spec: { unschedulable: true } };
    return this.update("cordon", (node) => (node.spec?.unschedulable ? undefined : patch));
  }

  /** Someone else's cordon stays. */
  uncordon(): Promise<void> {
    return this.update("uncordon", (node) =>
      annotationOf(node, "cordoned") === undefined
        ? undefined
        : { annotations: { [ANNOTATIONS.cordoned]: null }, spec: hasOurCordon(node) ? { unschedulable: null } : {} },
    );
  }

  async delete(): Promise<void> {
    await this.api.find(`delete the Node ${this.name}`, ({ core }) => core.deleteNode({ name: this.name }));
  }
}
