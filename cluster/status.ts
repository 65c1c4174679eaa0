// Which config and hotfix each Node has.
import { annotationOf, ANNOTATIONS, hasOurCordon } from "./node";
import type { Api, Node } from "./api";
import type { NodePatch } from "./node";
import { isReady } from "./ready";

export interface HotfixRecord {
  /** `YYYYMM.DD.PATCH` or `unversioned`. Empty when the node chose none. */
  readonly version: string;
  /** Empty when the config has no hotfix. */
  readonly result: "applied" | "skipped" | "";
}

/** A row of `aks-bootstrap status`. What a node has not reported is null. */
export interface NodeStatus {
  readonly name: string;
  readonly ready: boolean;
  readonly cordonedBy: "aks-bootstrap" | "someone else" | null;
  readonly config: string | null;
  /** The hotfix that is in place. */
  readonly hotfix: string | null;
  readonly hotfixResult: string | null;
  /** The hotfix that the node chose, even if it then failed. */
  readonly hotfixChosen: string | null;
}

const PAGE_SIZE = 200;

/** If `hotfix` is not given, the Node keeps the hotfix annotation from its first boot. */
export function statusPatch(node: Node, config: string, hotfix: HotfixRecord | undefined): NodePatch | undefined {
  const annotations = {
    [ANNOTATIONS.config]: config,
    ...(hotfix && { [ANNOTATIONS.hotfix]: hotfix.version, [ANNOTATIONS.hotfixResult]: hotfix.result }),
  };
  const isCurrent = Object.entries(annotations).every(([name, value]) => node.metadata?.annotations?.[name] === value);
  return isCurrent ? undefined : { annotations };
}

function statusOf(node: Node): NodeStatus {
  const hotfixChosen = annotationOf(node, "hotfix") ?? null;
  const hotfixResult = annotationOf(node, "hotfixResult") ?? null;
  const cordoner = hasOurCordon(node) ? "aks-bootstrap" : "someone else";
  return {
    name: node.metadata?.name ?? "",
    ready: isReady(node),
    cordonedBy: node.spec?.unschedulable ? cordoner : null,
    config: annotationOf(node, "config") ?? null,
    hotfix: hotfixResult === "applied" ? hotfixChosen : null,
    hotfixResult,
    hotfixChosen,
  };
}

export async function listStatus(api: Api, from?: string): Promise<NodeStatus[]> {
  const { items, metadata } = await api.call("list the Nodes", ({ core }) =>
    core.listNode({ limit: PAGE_SIZE, _continue: from }),
  );
  return [...items.map(statusOf), ...(metadata?._continue ? await listStatus(api, metadata._continue) : [])];
}
