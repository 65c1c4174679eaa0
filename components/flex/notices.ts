// The warnings and the impact line of a host. A fleet says once what holds for many of its hosts.
import * as pulumi from "@pulumi/pulumi";
import { formatProblem } from "../../core/basics/problems";
import type { Problem } from "../../core/basics/problems";
import { counted } from "../../core/basics/words";
import { formatImpact } from "../../core/compile/impact";
import type { Impact } from "../../core/compile/impact";
import { warnOn } from "../errors";
import { showImpact } from "../impact";

export interface HostNotices {
  readonly warnings: pulumi.Output<readonly Problem[]>;
  readonly impact: pulumi.Output<Impact | undefined>;
}

type Hosts = Readonly<Record<string, pulumi.Resource & { readonly notices: HostNotices }>>;

const HOSTS_NAMED = 2;

export function showHostNotices(host: pulumi.Resource, label: string, { warnings, impact }: HostNotices): void {
  warnOn(host, warnings);
  showImpact(
    host,
    label,
    impact.apply((known) => (known ? [formatImpact(known, "on the host")] : [])),
  );
}

/** `impacts` are by the hosts' names, and undefined for a host that stays as it is. */
function sumUp(impacts: Readonly<Record<string, Impact | undefined>>, waves: readonly (readonly string[])[]): string[] {
  const groups = new Map<string, { impact: Impact; hosts: Set<string> }>();
  for (const [host, impact] of Object.entries(impacts)) {
    if (!impact) continue;
    const key = JSON.stringify(impact);
    groups.set(key, { impact, hosts: (groups.get(key)?.hosts ?? new Set<string>()).add(host) });
  }
  return Array.from(groups.values(), ({ impact, hosts }) => {
    const which = hosts.size > HOSTS_NAMED ? counted(hosts.size, "host") : [...hosts].join(" and ");
    const { length } = waves.filter((wave) => wave.some((host) => hosts.has(host)));
    return formatImpact(impact, hosts.size > 1 ? `on ${which}, in ${counted(length, "wave")}` : `on ${which}`);
  });
}

function warnOnce(fleet: pulumi.Resource, hosts: Hosts): void {
  const members = Object.values(hosts);
  const shared = pulumi.all(members.map(({ notices }) => notices.warnings)).apply((lists) => {
    const texts = lists.map((list) => list.map(formatProblem));
    return (lists[0] ?? []).filter((warning) => texts.every((list) => list.includes(formatProblem(warning))));
  });
  warnOn(fleet, shared);
  const said = shared.apply((warnings) => warnings.map(formatProblem));
  for (const host of members) {
    const own = pulumi
      .all([host.notices.warnings, said])
      .apply(([all, texts]) => all.filter((warning) => !texts.includes(formatProblem(warning))));
    warnOn(host, own);
  }
}

export function showFleetNotices(
  fleet: pulumi.Resource,
  label: string,
  hosts: Hosts,
  waves: readonly (readonly string[])[],
): void {
  warnOnce(fleet, hosts);
  const impacts = pulumi.all(
    Object.fromEntries(Object.entries(hosts).map(([name, { notices }]) => [name, notices.impact])),
  );
  showImpact(
    fleet,
    label,
    impacts.apply((known) => sumUp(known, waves)),
  );
}
