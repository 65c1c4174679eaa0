// What we write on a Node. docs/formats.md lists them, and applier/scripts/setup/announce.sh writes the first three too.
import type { Node } from "./api";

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
