import { existsSync, writeFileSync } from "node:fs";
import type { Command } from "@commander-js/extra-typings";
import { contractFromKubeconfig } from "../../core/cluster/kubeconfig";
import { bootstrapManifests, newToken } from "../../core/cluster/manifests";
import { readText } from "../../core/input/read";
import { compile } from "../../core/compile/compile";
import { refuse } from "../../core/basics/problems";
import { toYaml } from "../../core/basics/formats";
import { loadSpec } from "../../core/compile/load";
import { example, flag, print, tell, warn } from "../command";

const SCHEMA_HINT = "# yaml-language-server: $schema=node_modules/pulumi-aks-bootstrap/dist/schema.json";

export function addInit(parent: Command): void {
  parent
    .command("init")
    .description("Write a first spec for a kubeconfig's cluster, with a new bootstrap token.")
    .addHelpText("after", example("aks-bootstrap init --kubeconfig ~/.kube/config --out node.yaml"))
    .addOption(flag("--kubeconfig <FILE>", "its current context names the cluster").makeOptionMandatory())
    .addOption(flag("--distro <NAME>", "the nodes' operating system (default: ubuntu)"))
    .addOption(flag("--out <SPEC>", "a new file, readable by you alone (default: standard output)"))
    .action(({ kubeconfig, distro = "ubuntu", out }) => {
      const cluster = contractFromKubeconfig(readText(kubeconfig));
      const bootstrapToken = cluster.bootstrapToken ?? newToken();
      const spec = { distro, contract: { ...cluster, bootstrapToken } };
      warn(compile(spec).warnings);

      const text = `${SCHEMA_HINT}\n${toYaml(spec)}`;
      if (out === undefined) print(text.trimEnd());
      else if (existsSync(out)) refuse(`${out} exists already; name another file with --out`);
      else writeFileSync(out, text, { mode: 0o600, flag: "wx" });
      tell("The spec holds a bootstrap token, so keep it out of git. To let the token join nodes, run:");
      tell(`  aks-bootstrap manifests ${out ?? "SPEC"} | kubectl apply -f -`);
    });
}

export function addManifests(parent: Command): void {
  parent
    .command("manifests <SPEC>")
    .description("Print the Secret and role bindings that let a spec's token join nodes.")
    .addHelpText("after", example("aks-bootstrap manifests node.yaml | kubectl apply -f -"))
    .action((file) => {
      const { contract, provisioner } = loadSpec(file);
      const { bootstrapToken, bootstrapTokenExpiry: expiry } = contract ?? {};
      // A spec that names no provisioner, as `init` writes it, may yet become a flex host's.
      const flexAgent = (provisioner?.kind ?? "flex") === "flex";
      const token = bootstrapToken ?? refuse("is required", ["contract", "bootstrapToken"]);
      print(bootstrapManifests(token, { expiry, flexAgent }).map(toYaml).join("---\n").trimEnd());
    });
}
