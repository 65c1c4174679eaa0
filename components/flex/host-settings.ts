// What a preview shows on a host: its own arguments. Its config shows the rest, once for all hosts.
import { nodeNameOf } from "../../core/compile/identity";
import type { Compilation } from "../../core/compile/masked";
import { showMarks } from "../../core/basics/marks";
import { showValues } from "../../core/preview/show";
import type { Spec } from "../../core/spec/schema";
import { maskerOf } from "../../core/preview/views";
import type { Texts } from "../../core/preview/views";
import type { ParsedHostOptions } from "./host-plan";

/** Lists what `own` adds and removes. As in kubectl, a trailing `-` marks a removal. */
function additions(shared: readonly string[], own: readonly string[]): string {
  const nameOf = (item: string): string => item.replace(/=.*/s, "");
  const removed = shared.map(nameOf).filter((name) => !own.map(nameOf).includes(name));
  return [...own.filter((item) => !shared.includes(item)), ...removed.map((name) => `${name}-`)].join(" ");
}

function labelsOf({ contract }: Spec): string[] {
  return Object.entries(contract?.labels ?? {}).map((label) => showMarks(label.join("=")));
}

function taintsOf({ contract }: Spec): string[] {
  return (contract?.taints ?? []).map(showMarks);
}

/** `config` is the config that all hosts share, and `host` is that config with this host's own additions. */
export function showHostSettings(host: Compilation, config: Compilation, options: ParsedHostOptions): Texts {
  const [own, shared] = [host.masked.spec, config.masked.spec];
  const { restart, healthCheck, drain = {}, agent } = options.masked;
  // These travel in secret inputs, where a diff would not show them.
  const withCluster = {
    ...Object.fromEntries(Object.entries(drain).map(([name, value]) => [`drain.${name}`, value])),
    "agent.version": agent?.version,
    "agent.upgrade": agent?.upgrade,
  };
  const settings = {
    nodeName: nodeNameOf(own) === nodeNameOf(shared) ? undefined : nodeNameOf(own),
    labels: additions(labelsOf(shared), labelsOf(own)),
    taints: additions(taintsOf(shared), taintsOf(own)),
    restart: [...new Set(restart)].join(" "),
    "healthCheck.command": healthCheck?.command,
    "healthCheck.timeoutSeconds": healthCheck?.timeoutSeconds,
    ...(options.hasCluster ? withCluster : {}),
  };
  return showValues(settings, maskerOf(host));
}
