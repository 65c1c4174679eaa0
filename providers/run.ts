// What a stack's resources share during one run of Pulumi, in which they all have one provider process.
import { writeFileSync } from "node:fs";
import type { dynamic } from "@pulumi/pulumi";
import { z } from "zod";
import { memoise } from "../core/basics/memoise";
import { notice } from "../core/basics/notices";
import type { Notice, Notify } from "../core/basics/notices";
import { messageOf } from "../core/basics/problems";
import { impactSchema } from "../core/preview/impact";
import { masker } from "../core/preview/secrets";
import { Throttle } from "../machines/azure/scale-set";
import { Scheduler } from "../rollout/scheduler";
import type { Log, Properties } from "./engine";
import { labelOf, urnOf } from "./names";
import type { ResourceKind } from "./names";

export interface Provider {
  readonly check?: (olds: Properties, news: Properties) => Promise<dynamic.CheckResult<Properties>>;
  readonly diff: (id: string, olds: Properties, news: Properties) => Promise<dynamic.DiffResult>;
  readonly create: (news: Properties) => Promise<dynamic.CreateResult<Properties>>;
  readonly update: (id: string, olds: Properties, news: Properties) => Promise<dynamic.UpdateResult<Properties>>;
  readonly read?: (id: string, olds: Properties) => Promise<dynamic.ReadResult<Properties>>;
  readonly delete?: (id: string, olds: Properties) => Promise<void>;
}

/** What a provider hands to the program in a preview. `where` is for a pool, such as "on the running instances". */
export const reportedImpactSchema = impactSchema.extend({ where: z.string().optional() });
export type ReportedImpact = z.output<typeof reportedImpactSchema>;

/** With this the engine compares the stored inputs itself, and shows only those that differ. */
export const LET_ENGINE_COMPARE: dynamic.DiffResult = {};

export class Run {
  readonly throttle: Throttle = new Throttle();
  readonly fleet: (name: string) => Scheduler = memoise(
    () => new Scheduler("This host was left alone, because another host of its fleet has failed."),
  );
  /** Two resources may share a machine. One must not uncordon it while the other reboots it, nor strip it once the other has failed to take it over. */
  readonly machine: (address: string) => Scheduler = memoise(
    () => new Scheduler("This host was left alone, because another resource's change to it has failed."),
  );
  /** By the owner of each resource that the program has registered. A file is named only in a preview. */
  private readonly impactFiles: Map<unknown, unknown> = new Map();

  constructor(private readonly log: Log) {}

  /** Takes a resource's inputs as `check` gets them, and returns those to store. */
  register({ impactFile, ...inputs }: Properties): Properties {
    this.impactFiles.set(inputs.owner, impactFile);
    return inputs;
  }

  /** A refresh asks for a diff too, but with the stored inputs, which the program has not registered. */
  isRegistered({ owner }: Properties): boolean {
    return this.impactFiles.has(owner);
  }

  /** In a preview the engine passes nothing back to the program, which sums up a fleet. So this goes by a file. */
  reportImpact({ owner }: Properties, impact: ReportedImpact | undefined): void {
    const file = this.impactFiles.get(owner);
    if (impact && typeof file === "string") writeFileSync(file, JSON.stringify(impact));
  }

  tell(kind: ResourceKind, owner: string, notices: readonly Notice[]): Promise<void> {
    return this.attend(kind, owner, [], (notify) => notices.forEach(notify));
  }

  /** Runs one operation on a resource. Its notices and its error come out with `secrets` masked. */
  async attend<T>(
    kind: ResourceKind,
    owner: string,
    secrets: readonly string[],
    work: (notify: Notify) => Promise<T> | T,
  ): Promise<T> {
    const [mask, label] = [masker(secrets), labelOf(owner)];
    const sent: Promise<void>[] = [];
    // With `--diff`, Pulumi does not print which resource a message is from.
    const notify: Notify = ({ level, code, message }) => {
      const text = `${code === "impact" ? "impact: " : ""}${label}: ${mask(message)}`;
      sent.push(Promise.resolve(this.log(urnOf(kind, owner), notice(level, code, text))));
    };
    try {
      return await work(notify);
    } catch (error) {
      const message = mask(messageOf(error));
      // When a refresh or a delete fails, the SDK prints `${error}: ${error.stack}`, and then the engine the message.
      throw Object.assign(new Error(message), error, { reasons: [message], toString: () => label, stack: "failed" });
    } finally {
      await Promise.all(sent);
    }
  }
}
