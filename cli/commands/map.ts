import type { CommandUnknownOpts } from "@commander-js/extra-typings";
import { agentBakerMap } from "../../core/hotfix/agentbaker-map";
import { renderSourceMap } from "../../core/hotfix/source-map";
import { command } from "../command";
import { print } from "../output";

export function hotfixMapCommand(): CommandUnknownOpts {
  return command(
    "map",
    "Print the built-in map from AgentBaker's sources to a node's files, as YAML that --map reads.",
    "aks-bootstrap hotfix map",
  ).action(() => print(renderSourceMap(agentBakerMap()).trimEnd()));
}
