// The provider of a fleet's list of hosts. Pulumi asks nobody about a delete in a preview, but it does ask about this
// list, so a host that leaves it can be given an impact line.
import { randomUUID } from "node:crypto";
import { z } from "zod";
import { notice } from "../../core/basics/notices";
import { inWords } from "../../core/basics/words";
import { LET_ENGINE_COMPARE } from "../run";
import type { Provider, Run } from "../run";

export { Scheduler } from "../../rollout/scheduler";

const NAMES_SHOWN = 10;

const listSchema = z.object({
  stateVersion: z.literal(1, "this fleet's state is from a newer pulumi-aks-bootstrap; upgrade the package"),
  owner: z.string(),
  /** What removing each host does, by its name. */
  hosts: z.record(z.string(), z.string()),
  /** The names of the hosts that are still in the stack, under another name or in another place. */
  moved: z.array(z.string()),
});

export type HostList = z.output<typeof listSchema>;

export function fleetProvider(run: Run): Provider {
  return {
    async diff(_id, olds, news) {
      const [before, { owner, hosts, moved }] = [listSchema.parse(olds), listSchema.parse(news)];
      const leaving = Object.entries(before.hosts).filter(
        ([name]) => !Object.hasOwn(hosts, name) && !moved.includes(name),
      );
      const notices = Array.from(new Set(leaving.map(([, does]) => does)), (does) => {
        const names = leaving.flatMap(([name, each]) => (each === does ? name : []));
        return notice("info", "impact", `removes ${inWords(names, NAMES_SHOWN)}: ${does}`);
      });
      await run.tell("Hosts", owner, notices);
      return LET_ENGINE_COMPARE;
    },
    create: (news) => Promise.resolve({ id: randomUUID(), outs: news }),
    update: (_id, _olds, news) => Promise.resolve({ outs: news }),
  };
}
