// The commands that work on a channel, and on the map that its builds use.
import type { Command } from "@commander-js/extra-typings";
import { agentBakerMap } from "../../core/hotfix/agentbaker-map";
import { buildHotfix } from "../../core/hotfix/build";
import { formatVersion, warningOf } from "../../core/hotfix/package";
import { retireHotfix } from "../../core/hotfix/channel";
import { renderSourceMap } from "../../core/hotfix/source-map";
import { checkValue, example, flag, imageVersionFlag, JSON_HELP, print, printJson, tell, warn } from "../command";

const VERSION_HELP = "the image's version, YYYYMM.DD.PATCH";
const CHANNEL_HELP = "the channel's folder";

export function addHotfixBuild(parent: Command): void {
  parent
    .command("build")
    .description("Write what changed in git since an image's commit into a channel, and print the version.")
    .addHelpText(
      "after",
      example("aks-bootstrap hotfix build --repo . --base v0.20260814.0 --image-version 202608.14.0 --out channel"),
    )
    .addOption(flag("--repo <DIR>", "the git repository").makeOptionMandatory())
    .addOption(flag("--base <REF>", "the commit that the image was built from").makeOptionMandatory())
    .addOption(flag("--head <REF>", "the commit with the fix (default: HEAD)"))
    .addOption(flag("--image-version <V>", VERSION_HELP).makeOptionMandatory())
    .addOption(flag("--out <CHANNEL>", CHANNEL_HELP).makeOptionMandatory())
    .addOption(flag("--map <FILE>", "which source becomes which file (default: what `hotfix map` prints)"))
    .option(
      "--ignore <PATH>",
      "a changed file or folder to leave out; may be repeated",
      (path: string, earlier: string[] | undefined) => [...(earlier ?? []), checkValue(path)],
    )
    .option("--json", JSON_HELP)
    .action(({ repo, base, head = "HEAD", imageVersion, out, map, ignore = [], json }) => {
      const result = buildHotfix({ repo, base, head, image: imageVersionFlag(imageVersion), out, map, ignore });
      if (!result.built) tell("Nothing has changed since the last build.");
      else for (const { source, path, distros } of result.files) tell(`${source} -> ${path} (${distros.join(", ")})`);
      warn(result.warnings.map((caveat) => warningOf(caveat)));
      if (json) printJson(result);
      else if (result.version) print(result.version);
    });
}

export function addHotfixRetire(parent: Command): void {
  parent
    .command("retire")
    .description("Withdraw an image's hotfix from a channel.")
    .addHelpText("after", example("aks-bootstrap hotfix retire --image-version 202608.14.0 --out channel"))
    .addOption(flag("--image-version <V>", VERSION_HELP).makeOptionMandatory())
    .addOption(flag("--out <CHANNEL>", CHANNEL_HELP).makeOptionMandatory())
    .option("--json", JSON_HELP)
    .action(({ imageVersion, out, json }) => {
      const version = retireHotfix(out, imageVersionFlag(imageVersion));
      const retired = version ? formatVersion(version) : null;
      if (json) printJson({ retired });
      else print(retired ? `retired ${retired}` : "already retired");
    });
}

export function addHotfixMap(parent: Command): void {
  parent
    .command("map")
    .description("Print the built-in map from AgentBaker's sources to a node's files, as YAML that --map reads.")
    .addHelpText("after", example("aks-bootstrap hotfix map"))
    .action(() => print(renderSourceMap(agentBakerMap()).trimEnd()));
}
