// What a pool's rollout has to know of an instance before it changes any.
import { INSTANCE_PROBE } from "../../applier/text";
import { readRegistration } from "../../core/compile/contract";
import type { Registration } from "../../core/compile/contract";
import { parseParts } from "../../core/compile/first-boot";
import type { FirstBootParts } from "../../core/compile/first-boot";
import type { Plan } from "../../core/plan/plan";
import type { Report } from "../../core/plan/report";
import { inspect } from "../applier";
import type { Transport } from "../machine";

export interface InstanceFacts {
  readonly dryRun: Report;
  /** Absent when its custom data was from a release that kept no record of a first boot. */
  readonly bootedWith: FirstBootParts | undefined;
  /** From the contract that the instance has now. */
  readonly registration: Registration | undefined;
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
  const bootedWith = note === undefined ? undefined : parseParts(note);
  return { dryRun, bootedWith, registration: readRegistration(contract) };
}
