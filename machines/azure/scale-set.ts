// A scale set in Azure, through a large SDK that loads on first use: its paging, polling and retries, and our errors.
import { setTimeout as sleep } from "node:timers/promises";
import type * as arm from "@azure/arm-compute" with { "resolution-mode": "import" };
import { z } from "zod";
import { messageOf } from "../../core/basics/problems";
import { OutOfReachError } from "../errors";
import type { AzureAccess } from "./access";
import { instanceOf } from "./instance";
import type { Instance } from "./instance";

const SCALE_SET_ID =
  /^\/subscriptions\/([^/]+)\/resourceGroups\/([^/]+)\/providers\/Microsoft\.Compute\/virtualMachineScaleSets\/([^/]+)$/i;
/** The name is fixed, so the next update replaces a command that a killed update left behind. */
const COMMAND_NAME = "aks-bootstrap";
/** A subscription gets 500 writes a minute. This leaves a fifth to the cloud provider and the autoscaler. */
const WRITE_GAP_MS = 150;
/** If Azure throttles a request anyway, it is retried after the time that Azure gives. */
const RETRIES = 30;
/** Azure allows 15 polls a minute, and its own `Retry-After` comes first. */
const POLL_MS = 5000;
const REQUEST_SECONDS = 600;
const REIMAGE_SECONDS = 3600;

const failureSchema = z.object({ statusCode: z.number() });

const RIGHTS_ADVICE =
  "The role Virtual Machine Contributor on the scale set's resource group has all that a rollout needs.";

/** Azure no longer has the instance, or what was asked of it. */
class NotFoundError extends OutOfReachError {}

function unlessNotFound(error: unknown): undefined {
  if (error instanceof NotFoundError) return undefined;
  throw error;
}

function explain(what: string, error: unknown): Error {
  const { statusCode = 0 } = failureSchema.safeParse(error).data ?? {};
  const message = `Could not ${what}: ${messageOf(error)}`;
  if (statusCode === 401)
    return new OutOfReachError(
      `Could not ${what}: Azure's access token has expired, or is not accepted. The next \`pulumi up\` gets a new one, and goes on from here.`,
    );
  if (statusCode === 403) return new OutOfReachError(`${message}\n${RIGHTS_ADVICE}`);
  return statusCode === 404 ? new NotFoundError(message) : new Error(message);
}

type Request<T> = (options: { abortSignal: AbortSignal; updateIntervalInMs: number }) => PromiseLike<T>;

/** Spaces out the writes of all the scale sets that share it, since Azure counts them together. */
export class Throttle {
  private nextWrite: number = 0;

  async wait(): Promise<void> {
    const wait = Math.max(0, this.nextWrite - Date.now());
    this.nextWrite = Date.now() + wait + WRITE_GAP_MS;
    await sleep(wait);
  }
}

export class ScaleSet {
  private constructor(
    private readonly client: arm.ComputeManagementClient,
    /** Its resource group and its name. */
    private readonly place: readonly [string, string],
    private readonly throttle: Throttle,
  ) {}

  /** Opens no connection yet. */
  static async open(
    id: string,
    { endpoint, token }: AzureAccess,
    throttle: Throttle,
    options: arm.ComputeManagementClientOptionalParams = {},
  ): Promise<ScaleSet> {
    const [, subscription, group, name] = SCALE_SET_ID.exec(id) ?? [];
    if (!subscription || !group || !name) throw new Error(`${id} is not a scale set's resource id.`);
    const { ComputeManagementClient } = await import("@azure/arm-compute");
    // We cannot renew the token, so we keep using it until Azure says that it has expired.
    const credential = { getToken: () => Promise.resolve({ token, expiresOnTimestamp: Number.MAX_SAFE_INTEGER }) };
    const settings = { endpoint, retryOptions: { maxRetries: RETRIES }, ...options };
    return new ScaleSet(new ComputeManagementClient(credential, subscription, settings), [group, name], throttle);
  }

  /** The oldest first. */
  list(): Promise<Instance[]> {
    return this.call("list the scale set's instances", async (options) => {
      const instances: Instance[] = [];
      const pages = this.client.virtualMachineScaleSetVMs.list(...this.place, { ...options, expand: "instanceView" });
      for await (const vm of pages) instances.push(instanceOf(vm));
      return instances.sort((a, b) => Number(a.id) - Number(b.id));
    });
  }

  async refresh(instance: Instance): Promise<Instance> {
    const vm = await this.call("read the instance", (options) =>
      this.client.virtualMachineScaleSetVMs.get(...this.place, instance.id, { ...options, expand: "instanceView" }),
    ).catch(unlessNotFound);
    return vm ? instanceOf(vm) : { ...instance, state: "gone" };
  }

  /** Returns once the command has ended, whether or not it succeeded. */
  async putCommand(
    { id, location }: Instance,
    command: Omit<arm.VirtualMachineRunCommand, "location">,
    seconds: number,
  ): Promise<void> {
    const body = { ...command, location };
    const { virtualMachineScaleSetVMRunCommands: commands } = this.client;
    await this.write(
      "run a command on the instance",
      (options) => commands.createOrUpdate(...this.place, id, COMMAND_NAME, body, options),
      seconds,
    );
  }

  async viewCommand({ id }: Instance): Promise<arm.VirtualMachineRunCommandInstanceView> {
    const { virtualMachineScaleSetVMRunCommands: commands } = this.client;
    const command = await this.call("read the result of a command", (options) =>
      commands.get(...this.place, id, COMMAND_NAME, { ...options, expand: "instanceView" }),
    ).catch(unlessNotFound);
    return command?.instanceView ?? {};
  }

  async deleteCommand({ id }: Instance): Promise<void> {
    const { virtualMachineScaleSetVMRunCommands: commands } = this.client;
    await this.write(`delete the run command ${COMMAND_NAME}`, (options) =>
      commands.delete(...this.place, id, COMMAND_NAME, options),
    ).catch(unlessNotFound);
  }

  /** Gives the instance the latest model. If that has another image, Azure reimages it too. */
  upgrade({ id }: Instance): Promise<void> {
    return this.write(
      "upgrade the instance",
      (options) => this.client.virtualMachineScaleSets.updateInstances(...this.place, { instanceIds: [id] }, options),
      REIMAGE_SECONDS,
    );
  }

  reimage({ id }: Instance): Promise<void> {
    return this.write(
      "reimage the instance",
      (options) => this.client.virtualMachineScaleSetVMs.reimage(...this.place, id, options),
      REIMAGE_SECONDS,
    );
  }

  private async write<T>(what: string, request: Request<T>, seconds?: number): Promise<T> {
    await this.throttle.wait();
    return this.call(what, request, seconds);
  }

  /** `what` completes "could not …". The SDK's own errors hold the request, secrets included, so none leaves here. */
  private async call<T>(what: string, request: Request<T>, seconds: number = REQUEST_SECONDS): Promise<T> {
    const abortSignal = AbortSignal.timeout(Math.ceil(seconds * 1000));
    try {
      return await request({ abortSignal, updateIntervalInMs: POLL_MS });
    } catch (error) {
      throw explain(what, abortSignal.aborted ? `there was no answer within ${Math.ceil(seconds)} seconds` : error);
    }
  }
}
