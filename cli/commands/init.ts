import { randomInt } from "node:crypto";
import { existsSync, writeFileSync } from "node:fs";
import { contractFromKubeconfig } from "../../core/cluster/kubeconfig";
import { bootstrapManifests } from "../../core/cluster/manifests";
import { readText } from "../../core/input/read";
import { planNode } from "../../core/compile/compile";
import { EXIT } from "../../core/plan/report";
import { refuse } from "../../core/basics/problems";
import { toYaml } from "../../core/basics/formats";
import { loadSpec } from "../../core/compile/load";
import { print, tell, warn } from "../command";
import type { Command } from "../command";

const SCHEMA_HINT = "# yaml-language-server: $schema=node_modules/pulumi-aks-bootstrap/dist/schema.json";

function randomText(length: number): string {
  return Array.from({ length }, () => randomInt(36).toString(36)).join("");
}

export const init: Command = {
  name: "init",
  summary: "Write a first spec for a kubeconfig's cluster, with a new bootstrap token.",
  operands: [],
  flags: {
    kubeconfig: { value: "FILE", required: true, help: "its current context names the cluster" },
    distro: { value: "NAME", help: "the nodes' operating system (default: ubuntu)" },
    out: { value: "SPEC", help: "a new file, readable by you alone (default: standard output)" },
  },
  example: "aks-bootstrap init --kubeconfig ~/.kube/config --out node.yaml",
  run(args) {
    const cluster = contractFromKubeconfig(readText(args.required("kubeconfig")));
    const bootstrapToken = cluster.bootstrapToken ?? `${randomText(6)}.${randomText(16)}`;
    const spec = { distro: args.optional("distro") ?? "ubuntu", contract: { ...cluster, bootstrapToken } };
    warn(planNode(spec).warnings);

    const text = `${SCHEMA_HINT}\n${toYaml(spec)}`;
    const out = args.optional("out");
    if (out === undefined) print(text.trimEnd());
    else if (existsSync(out)) refuse(`${out} exists already; name another file with --out`);
    else writeFileSync(out, text, { mode: 0o600, flag: "wx" });
    tell("The spec holds a bootstrap token, so keep it out of git. To let the token join nodes, run:");
    tell(`  aks-bootstrap manifests ${out ?? "SPEC"} | kubectl apply -f -`);
    return EXIT.ok;
  },
};

export const manifests: Command = {
  name: "manifests",
  summary: "Print the Secret and role bindings that let a spec's token join nodes.",
  operands: ["SPEC"],
  flags: {},
  example: "aks-bootstrap manifests node.yaml | kubectl apply -f -",
  run(args) {
    const { contract, provisioner } = loadSpec(args.operand(0));
    const { bootstrapToken, bootstrapTokenExpiry: expiry } = contract ?? {};
    // A spec that names no provisioner, as `init` writes it, may yet become a flex host's.
    const flexAgent = (provisioner?.kind ?? "flex") === "flex";
    const token = bootstrapToken ?? refuse("is required", ["contract", "bootstrapToken"]);
    print(bootstrapManifests(token, { expiry, flexAgent }).map(toYaml).join("---\n").trimEnd());
    return EXIT.ok;
  },
};
