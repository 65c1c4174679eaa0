import { dirname } from "node:path";
import type { Command } from "@commander-js/extra-typings";
import { Api } from "../../cluster/api";
import { listStatus } from "../../cluster/status";
import type { NodeStatus } from "../../cluster/status";
import { accessOf } from "../../core/cluster/kubeconfig";
import { readText } from "../../core/input/read";
import { example, flag, JSON_HELP, print, printJson } from "../command";

const HEADINGS: readonly string[] = ["NAME", "STATUS", "CONFIG", "HOTFIX"];

function showHotfix({ config, hotfix, hotfixResult, hotfixChosen }: NodeStatus): string {
  if (hotfix !== null) return hotfix;
  if (hotfixResult !== null) return `none (${hotfixChosen ?? "the hotfix"} ${hotfixResult})`;
  return config === null ? "unknown" : "none";
}

function rowOf(node: NodeStatus): string[] {
  const cordon = node.cordonedBy ? `, cordoned by ${node.cordonedBy}` : "";
  const cells = [node.name, (node.ready ? "Ready" : "NotReady") + cordon, node.config ?? "unknown", showHotfix(node)];
  // A node writes its own annotations, and must not be able to steer the terminal with them.
  return cells.map((cell) => cell.replace(/\p{Cc}/gu, " "));
}

function printTable(rows: readonly (readonly string[])[]): void {
  const widths = HEADINGS.map((_heading, column) => Math.max(...rows.map((row) => row[column]?.length ?? 0)));
  const pad = (cell: string, column: number): string => cell.padEnd(widths[column] ?? 0);
  for (const row of rows) print(row.map(pad).join("   ").trimEnd());
}

export function addStatus(parent: Command): void {
  parent
    .command("status")
    .description("List each Node with the config and the hotfix that it has.")
    .addHelpText("after", example("aks-bootstrap status --kubeconfig ~/.kube/config"))
    .addOption(flag("--kubeconfig <FILE>", "the cluster, by its current context").makeOptionMandatory())
    .option("--json", JSON_HELP)
    .action(async ({ kubeconfig, json }) => {
      const nodes = await listStatus(await Api.open(accessOf(readText(kubeconfig), kubeconfig), dirname(kubeconfig)));
      if (json) printJson({ nodes });
      else printTable([HEADINGS, ...nodes.map(rowOf)]);
    });
}
