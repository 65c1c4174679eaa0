import { isMarked } from "../basics/marks";
import { collect, problemIf } from "../basics/problems";
import type { Problem } from "../basics/problems";
import { selectHotfix } from "../hotfix/select";
import type { HotfixSpec } from "../spec/hotfix";
import type { Contributor } from "./contributor";

function checkDelivery(given: HotfixSpec): Problem[] {
  if (given.delivery === "url") return problemIf(!given.url, ["hotfix", "url"], "is required with delivery: url");
  return (["url", "follow", "proxy", "timeoutSeconds"] as const).flatMap((field) =>
    problemIf(given[field], ["hotfix", field], "has no effect without delivery: url"),
  );
}

export const hotfix: Contributor = {
  reads: ["hotfix", "distro", "imageVersion", "customImage"],
  contribute(spec, sources) {
    const given = spec.hotfix;
    if (!given) return {};
    const problems = checkDelivery(given);
    if (isMarked(given.path)) return { problems, isUnknown: true };
    const selected = collect(problems, ["hotfix"], () => selectHotfix(spec, given, sources.hotfix(given.path)));
    return { hotfix: selected, problems, warnings: selected?.warnings };
  },
};
