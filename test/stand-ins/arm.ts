// Stands in for the part of Azure's Resource Manager that has a scale set's instances: paging, long-running operations,
// throttles, tokens that expire, and managed Run Command. What a command does is up to each instance's machine.
import { randomUUID } from "node:crypto";
import { isDeepStrictEqual } from "node:util";

export const scaleSetId = ({ resourceGroupName, vmScaleSetName }) =>
  `/subscriptions/0/resourceGroups/${resourceGroupName}/providers/Microsoft.Compute/virtualMachineScaleSets/${vmScaleSetName}`;

export const SIGNATURE = "the-access-tokens-signature";

/** A new one each time, for the cloud at `endpoint`. */
export function accessToken(endpoint = "https://127.0.0.1:1") {
  const claims = Buffer.from(JSON.stringify({ aud: `${endpoint}/`, uti: randomUUID() })).toString("base64url");
  return `e30.${claims}.${SIGNATURE}`;
}

/** Each is a bucket's size and its refill a minute, as Azure publishes them. */
const LIMITS = {
  write: { vm: [12, 4], subscription: [1500, 500] },
  read: { vm: [36, 12], subscription: [6000, 2000] },
  poll: { vm: [45, 15] },
};
const OUTPUT_BYTES = 4096;

export interface Machine {
  /** Boots from a model, on a new disk. */
  boot(model): Promise<unknown>;
  /** Never settles if the machine reboots meanwhile. */
  execute(command): Promise<{ exitCode: number; stdout: string; stderr: string }>;
  /** Kills the process group of the command that runs. */
  kill(): Promise<unknown>;
  stop(): Promise<unknown>;
}

export interface Vm {
  readonly id: string;
  readonly vmId: string;
  readonly name: string;
  readonly machine: Machine;
  model;
  provisioningState: string;
  power?: string;
  command?: { view; properties };
}

interface Settings {
  /** The scale set, as azure-native has sent it. */
  model: () => Record<string, never>;
  machine: (name: string) => Machine;
  pageSize: number;
  /** How many times faster than in Azure the buckets fill. */
  refill?: number;
  /** What an operation's `Retry-After` says. */
  pollSeconds: number;
}

const failure = (status: number, code: string, headers = {}) => ({
  status,
  headers,
  body: { error: { code, message: `${code}.` } },
});

export class Arm {
  readonly vms = new Map<string, Vm>();
  /** Each request that was not turned away. */
  readonly requests: { kind: string; vm?: string; body? }[] = [];
  /** All that an instance view has ever held. */
  readonly views: string[] = [];
  throttled = 0;
  /** Whether someone else takes the last of the subscription's writes just before our next. */
  isContested = false;
  onRequest: (request: Arm["requests"][number]) => unknown = () => undefined;
  private readonly seenTokens = new Set<string>();
  private readonly expiredTokens = new Set<string>();
  private readonly operations = new Map<string, { vm: string; status: string; error? }>();
  private readonly buckets = new Map<string, { level: number; time: number }>();
  private made = 0;

  constructor(private readonly settings: Settings) {}

  expireTokens() {
    for (const token of this.seenTokens) this.expiredTokens.add(token);
  }

  /** A new instance, from the model as it is now. It is returned at once, and `booted` later. */
  add(model = this.settings.model()) {
    const id = String(this.made++);
    const name =
      model.virtualMachineProfile.osProfile.computerNamePrefix + Number(id).toString(36).toUpperCase().padStart(6, "0");
    const vm: Vm = {
      id,
      vmId: randomUUID(),
      name,
      machine: this.settings.machine(name),
      model,
      provisioningState: "Creating",
    };
    this.vms.set(id, vm);
    const booted = vm.machine
      .boot(model)
      .then(() => Object.assign(vm, { provisioningState: "Succeeded", power: "running" }));
    return { vm, booted };
  }

  async delete(id: string) {
    const { machine } = this.vms.get(id)!;
    this.vms.delete(id);
    for (const operation of this.operations.values())
      if (operation.vm === id && operation.status === "InProgress")
        Object.assign(operation, { status: "Canceled", error: { code: "OperationPreempted", message: "Preempted." } });
    await machine.stop();
  }

  async handle(method: string, address: string, authorization: string, text: string) {
    const url = new URL(address);
    if (!authorization.endsWith(SIGNATURE) || this.expiredTokens.has(authorization))
      return failure(401, "ExpiredAuthenticationToken");
    this.seenTokens.add(authorization);
    const body = text ? JSON.parse(text) : undefined;
    const operation = this.operations.get(url.pathname);
    const [, listed, id = operation?.vm ?? body?.instanceIds?.[0], rest = ""] =
      /(\/virtualMachines)(?:\/(\d+)(.*))?$/.exec(url.pathname) ?? [];
    const wait = this.throttle(operation ? "poll" : method === "GET" ? "read" : "write", id);
    if (wait > 0) return failure(429, "OperationNotAllowed", { "retry-after": String(wait) });

    const noun = rest.startsWith("/runCommands/") ? "command" : url.pathname.split("/").at(-1);
    const kind = operation
      ? "poll"
      : listed && !id
        ? "list"
        : method === "POST"
          ? noun
          : `${method} ${rest ? noun : "vm"}`;
    const request = { kind, vm: id, body };
    this.requests.push(request);
    await this.onRequest(request);
    if (operation)
      return { status: 200, headers: this.pace(), body: { status: operation.status, error: operation.error } };
    if (kind === "list") return this.list(url);
    const vm = this.vms.get(id);
    return vm ? this.act(kind, vm, url, body) : failure(404, "NotFound");
  }

  private act(kind: string, vm: Vm, url: URL, body) {
    const reimage = async () => {
      await vm.machine.boot(vm.model);
      // The handler's mark is gone with the disk.
      if (vm.command) await vm.machine.execute(vm.command.properties);
    };
    switch (kind) {
      case "GET vm":
        return { status: 200, body: this.describe(vm, url) };
      case "PUT command":
        if (vm.power !== "running") return failure(409, "OperationNotAllowed");
        return this.start(vm, url, 201, this.runCommand(vm, body), { properties: { provisioningState: "Creating" } });
      case "GET command": {
        if (!vm.command) return failure(404, "NotFound");
        const instanceView = url.searchParams.get("$expand") === "instanceView" ? vm.command.view : undefined;
        return {
          status: 200,
          body: { properties: { source: vm.command.properties.source, provisioningState: "Succeeded", instanceView } },
        };
      }
      case "DELETE command":
        if (!vm.command) return { status: 204 };
        if (vm.power !== "running") return failure(409, "OperationNotAllowed");
        vm.command = undefined;
        return this.start(vm, url, 202, vm.machine.kill());
      case "manualupgrade": {
        const imageOf = (model) => model.virtualMachineProfile.storageProfile.imageReference;
        const before = vm.model;
        vm.model = this.settings.model();
        return this.start(
          vm,
          url,
          202,
          isDeepStrictEqual(imageOf(before), imageOf(vm.model)) ? Promise.resolve() : reimage(),
        );
      }
      case "reimage":
        return this.start(vm, url, 202, reimage());
      default:
        return failure(400, "BadRequest");
    }
  }

  /** The operation succeeds however the script ends. Until it has, the view is the earlier command's. */
  private async runCommand(vm: Vm, { properties }) {
    const command = (vm.command = { view: vm.command?.view, properties });
    await vm.machine.kill();
    const { exitCode, stdout, stderr } = await vm.machine.execute(properties);
    const [output, error] = [stdout, stderr].map((stream) => Buffer.from(stream).subarray(-OUTPUT_BYTES).toString());
    command.view = { executionState: exitCode === 0 ? "Succeeded" : "Failed", exitCode, output, error };
    this.views.push(output + error);
  }

  private pace = () => ({ "retry-after": String(this.settings.pollSeconds) });

  private start(vm: Vm, url: URL, status: number, work: Promise<unknown>, body = undefined) {
    const path = `/subscriptions/0/providers/Microsoft.Compute/locations/westus2/operations/${randomUUID()}`;
    const operation = { vm: vm.id, status: "InProgress" };
    this.operations.set(path, operation);
    void work.then(() => operation.status === "InProgress" && (operation.status = "Succeeded"));
    return { status, headers: { "azure-asyncoperation": url.origin + path, ...this.pace() }, body };
  }

  private describe({ id, vmId, name, model, provisioningState, power }: Vm, url: URL) {
    const statuses = power ? [{ code: `PowerState/${power}` }] : [];
    const properties = {
      vmId,
      provisioningState,
      latestModelApplied: isDeepStrictEqual(model.virtualMachineProfile, this.settings.model().virtualMachineProfile),
      osProfile: { computerName: name },
      storageProfile: { imageReference: model.virtualMachineProfile.storageProfile.imageReference },
      instanceView: url.searchParams.get("$expand") === "instanceView" ? { statuses } : undefined,
    };
    return { instanceId: id, name: `${model.vmScaleSetName}_${id}`, location: "westus2", properties };
  }

  private list(url: URL) {
    while (this.made < this.settings.model().sku.capacity) this.add();
    const { pageSize } = this.settings;
    const rest = [...this.vms.values()].filter(({ id }) => Number(id) >= Number(url.searchParams.get("$skiptoken")));
    const value = rest.slice(0, pageSize).map((vm) => this.describe(vm, url));
    url.searchParams.set("$skiptoken", rest[pageSize]?.id);
    return { status: 200, body: { value, nextLink: rest[pageSize] && url.href } };
  }

  /** Takes a token from each bucket, or returns how many seconds to wait. */
  private throttle(kind: keyof typeof LIMITS, vm: string | undefined) {
    const now = Date.now();
    if (kind === "write" && this.isContested) {
      this.buckets.set("write subscription", { level: 0, time: now });
      this.isContested = false;
    }
    const buckets = Object.entries(LIMITS[kind]).flatMap(([scope, [size, perMinute]]) => {
      if (scope === "vm" && vm === undefined) return [];
      const key = `${kind} ${scope === "vm" ? vm : scope}`;
      const rate = (perMinute * (this.settings.refill ?? 1)) / 60_000;
      const { level, time } = this.buckets.get(key) ?? { level: size, time: now };
      const bucket = { level: Math.min(size, level + (now - time) * rate), time: now };
      this.buckets.set(key, bucket);
      return [{ bucket, rate }];
    });
    const wait = Math.max(...buckets.map(({ bucket, rate }) => Math.ceil((1 - bucket.level) / rate / 1000)));
    if (wait > 0) this.throttled++;
    else for (const { bucket } of buckets) bucket.level--;
    return wait;
  }
}
