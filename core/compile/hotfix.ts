import { isMarked } from "../basics/marks";
import { collect } from "../basics/problems";
import { selectHotfix } from "../hotfix/select";
import { checkDelivery } from "../spec/rules";
import type { Contributor } from "./contributor";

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
