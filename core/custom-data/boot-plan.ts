import { switchedOn } from "../plan/plan";
import type { Plan, Settings } from "../plan/plan";
import type { NodePlan } from "../compile/compile";
import { toLines } from "../basics/formats";
import type { Spec } from "../spec/schema";

const DOWNLOAD_SECONDS = 20;

function downloadSettings({ hotfix, provisioner }: Spec): Settings {
  if (hotfix?.url === undefined) return {};
  const nodeProxy = provisioner?.kind === "aks" ? provisioner.proxy : undefined;
  const proxy = hotfix.proxy ?? nodeProxy?.httpsProxy;
  const direct = hotfix.proxy ? [] : (nodeProxy?.noProxy ?? []);
  const [, folder, query] = /^([^?]*?)\/*(\?.*)?$/.exec(hotfix.url) ?? [];
  return {
    url: folder,
    query,
    // The schema admits no quote or backslash in either.
    curlrc: proxy && toLines(`proxy="${proxy}"`, ...(direct.length > 0 ? [`noproxy="${direct.join(",")}"`] : [])),
    seconds: String(hotfix.timeoutSeconds ?? DOWNLOAD_SECONDS),
    follow: switchedOn(hotfix.follow),
  };
}

/** The plan as custom data carries it: one distro's hotfix, by its delivery. */
export function bootPlan({ spec, files, settings, hotfix }: NodePlan): Plan {
  return {
    // Only a running agent is ever refreshed, and none runs yet.
    settings: { ...settings, refresh: undefined, ...downloadSettings(spec) },
    files,
    sections: hotfix.delivered ? [hotfix.delivered] : [],
  };
}
