// A NodeConfig, with what one host adds to it.
import { refuse } from "../../core/basics/problems";
import { DOMAIN } from "../../core/spec/labels";
import { UNKNOWN } from "../../core/basics/marks";
import type { Spec } from "../../core/spec/schema";
import { explained } from "../errors";
import { resolveInputs } from "../inputs";
import type { NodeConfig } from "../config/node-config";
import { compileConfig } from "../config/compiled-config";
import type { CompiledConfig } from "../config/compiled-config";
import type { FlexHost } from "./flex-node-args";

type Additions = Pick<FlexHost, "nodeName" | "labels" | "taints">;

/** The host's additions, each where the spec keeps it. */
function layerOf({ nodeName, labels, taints }: Additions, { provisioner }: Spec): unknown {
  if (nodeName === undefined) return { contract: { labels, taints } };
  return provisioner?.kind === "flex"
    ? { contract: { labels, taints }, provisioner: { extraConfig: { agent: { nodeName } } } }
    : { contract: { labels, taints, kubeletFlags: { "hostname-override": nodeName } } };
}

function checkNodeName(name: unknown): void {
  if (name === undefined || name === UNKNOWN || (typeof name === "string" && DOMAIN.test(name))) return;
  refuse("must be lower-case letters, digits, - and ., with a letter or digit at each end, such as edge-1", [
    "nodeName",
  ]);
}

/** What a host adds is the top layer. */
export function withHost(label: string, config: NodeConfig, additions: Additions): Promise<CompiledConfig> {
  const given = Promise.all([config.layers, config.compiled, resolveInputs(additions.nodeName)]);
  return given.then(([layers, compiled, nodeName]) => {
    explained(label, () => checkNodeName(nodeName.value));
    const spec = compiled.compilation?.actual.spec;
    const hasLabelsOrTaints = additions.labels !== undefined || additions.taints !== undefined;
    if (!spec || !(hasLabelsOrTaints || (spec.contract && additions.nodeName !== undefined))) return compiled;

    return resolveInputs(layerOf(additions, spec)).then((host) =>
      explained(label, () => {
        if (!spec.contract) refuse("labels and taints need a config with a contract");
        return compileConfig([...layers, host], config.sources);
      }),
    );
  });
}
