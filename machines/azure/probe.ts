// What a pool's rollout has to know of an instance before it gives it a place in a wave.
import { INSTANCE_PROBE } from "../../applier/text";
import { NODE_PATHS } from "../../core/basics/node-paths";
import { parseParts } from "../../core/compile/first-boot-parts";
import type { FirstBootParts } from "../../core/compile/first-boot-parts";
import { EMPTY_PLAN, textFile } from "../../core/plan/plan";
import type { Plan } from "../../core/plan/plan";
import type { Report } from "../../core/plan/report";
import { inspect } from "../applier";
import type { Transport } from "../machine";

export interface InstanceFacts {
  readonly dryRun: Report;
  /** Absent when its custom data was from a release that kept no record of a first boot. */
  readonly bootedWith: FirstBootParts | undefined;
  /** A plan that holds only the contract that the instance has now. */
  readonly former: Plan;
}

/** The probe is sent with the dry run, because every command counts against Azure's limits. */
export async function inspectInstance(transport: Transport, plan: Plan): Promise<InstanceFacts> {
  let stdout = "";
  const probing: Transport = {
    root: transport.root,
    close: () => transport.close(),
    async run(script) {
      const result = await transport.run(INSTANCE_PROBE + script);
      stdout = result.stdout;
      return result;
    },
  };
  const dryRun = await inspect(probing, plan);
  const fact = (name: string): string | undefined => new RegExp(`^#instance ${name}=(.*)$`, "m").exec(stdout)?.[1];
  const note = fact("booted-with");
  const contract = Buffer.from(fact("contract") ?? "", "base64").toString();
  return {
    dryRun,
    bootedWith: note === undefined ? undefined : parseParts(note),
    former: { ...EMPTY_PLAN, files: [textFile(NODE_PATHS.contract, "0600", contract)] },
  };
}
