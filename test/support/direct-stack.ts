// Runs the programs that a `Stack` runs, in this process: the components under Pulumi's mock runtime, and their
// providers called directly. It is no engine. Printed diffs, aliases, targets, secrets in state, kills and the
// engine's ordering need a `Stack`. Runs take the console over, so only one may go on at a time.
import assert from "node:assert/strict";
import { join } from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import { format, isDeepStrictEqual } from "node:util";
import * as pulumi from "@pulumi/pulumi";
import { isUnknown } from "@pulumi/pulumi/output";
import { getStore, withLocalStorage } from "@pulumi/pulumi/runtime/state";
import * as components from "../../index";
import { formatProblem } from "../../core/basics/problems";
import { mapTree } from "../../core/basics/tree";
import { providersFor } from "../../providers";
import { azureResources } from "../stand-ins/azure-resources";
import { plain } from "../stand-ins/plain";
import { Project } from "./project";

const NEVER = new Promise<never>(() => undefined);

/** A copy, as the engine would pass it on. Pulumi fails on an `undefined`. */
const sent = (properties = {}) =>
  JSON.parse(
    JSON.stringify(properties, (key, value) => (value === undefined ? assert.fail(`${key} is undefined`) : value)),
  );

interface Resource {
  readonly kind: string;
  id: string;
  inputs;
  outputs;
  /** Whether its last create or update failed part of the way. */
  isPartial?: boolean;
}

/** By the last word of their types. Each may depend on those after it. */
const KINDS = ["Files", "Hosts", "Instances", "VirtualMachineScaleSet", "Token"];

/** One command's work on a stack's resources, which are kept by kind and name. */
class Run {
  output = "";
  hasFailed = false;
  hasChanges = false;
  private readonly providers;
  private readonly working = new Set<Promise<unknown>>();
  private onFailure = () => {};

  constructor(
    private readonly resources: Map<string, Resource>,
    private readonly azure: ReturnType<typeof azureResources>,
  ) {
    const log = (_urn, notice) =>
      this.print(`${notice.level === "warning" ? "warning" : "info"}: ${formatProblem(notice)}`);
    this.providers = { ...providersFor(log), VirtualMachineScaleSet: azure };
  }

  print = (...words) => void (this.output += `${format(...words).replace(" [runtime]", "")}\n`);

  fail = (error) => {
    // Every output that depends on an invalid value fails with it.
    if (!this.output.includes(`error: ${error.message}\n`)) this.print(`error: ${error.message}`);
    this.hasFailed = true;
    this.onFailure();
  };

  /** Returns the program's exports. After a failure it starts nothing more, and waits for what has begun. */
  async evaluate(program: (exports) => void, isPreview: boolean) {
    const left = new Map(this.resources);
    const newResource = async ({ type, name, custom, inputs }: pulumi.runtime.MockResourceArgs) => {
      if (!custom) return { id: undefined, state: {} };
      if (this.hasFailed) return NEVER;
      const kind = type.split(":").at(-1)!;
      const news = mapTree(plain(inputs), (value) => (isUnknown(value) ? pulumi.runtime.unknownValue : value));
      left.delete(`${kind} ${name}`);
      const work = this.register(kind, `${kind} ${name}`, news, isPreview).catch(this.fail);
      this.working.add(work);
      return (await work) ?? NEVER;
    };
    const call = async ({ token, inputs }: pulumi.runtime.MockCallArgs) => {
      try {
        return this.azure.invoke(token, inputs);
      } catch (error) {
        throw Object.assign(error, { details: error.message });
      }
    };
    const finished = withLocalStorage(async () => {
      await pulumi.runtime.setMocks({ newResource, call }, "test", "dev", isPreview);
      const exports = {};
      program(exports);
      const outputs = await pulumi.output(exports).promise();
      // A resource that has finished may make the program register another.
      for (let last; last !== getStore().settings.rpcDone; await nextTurn()) await (last = getStore().settings.rpcDone);
      return outputs;
    });
    const outputs = await Promise.race([finished.catch(this.fail), new Promise<void>((end) => (this.onFailure = end))]);
    await Promise.all(this.working);
    this.hasChanges ||= left.size > 0;
    if (!isPreview) await this.delete(left);
    return outputs;
  }

  private async register(kind: string, key: string, news, isPreview: boolean) {
    const provider = this.providers[kind] ?? assert.fail(`only the engine can make a ${kind}`);
    const old = this.resources.get(key);
    const { inputs: checked = news, failures = [] } = (await provider.check?.(sent(old?.inputs), sent(news))) ?? {};
    if (failures.length > 0)
      throw new Error(failures.map(({ property, reason }) => `${property}: ${reason}`).join("\n"));
    const inputs = sent({ ...checked, __provider: news.__provider ?? null });
    const { changes, replaces = [] } = (old && (await provider.diff?.(old.id, sent(old.outputs), sent(inputs)))) ?? {};
    if (old && !old.isPartial && !(changes ?? !isDeepStrictEqual(old.inputs, inputs))) {
      if (!isPreview) old.inputs = inputs;
      return { id: old.id, state: old.outputs };
    }
    this.hasChanges = true;
    const updated = replaces.length > 0 ? undefined : old;
    if (isPreview) return { id: updated?.id, state: {} };
    try {
      const { id = old?.id, outs } = await (updated
        ? provider.update(updated.id, sent(updated.outputs), sent(inputs))
        : provider.create(sent(inputs)));
      const outputs = sent({ ...outs, __provider: inputs.__provider });
      this.resources.set(key, { kind, id, inputs, outputs });
      if (old && !updated) await provider.delete?.(old.id, sent(old.outputs));
      return { id, state: outputs };
    } catch (error) {
      if (error.id)
        this.resources.set(key, { kind, id: error.id, inputs, outputs: sent(error.properties), isPartial: true });
      throw error;
    }
  }

  async refresh() {
    const read = async (resource: Resource) => {
      const { kind, id, outputs } = resource;
      const { props = outputs, inputs } = (await this.providers[kind].read?.(id, sent(outputs))) ?? {};
      const { __provider } = outputs;
      Object.assign(resource, { outputs: sent({ ...props, __provider }), isPartial: false });
      if (inputs) resource.inputs = sent({ ...inputs, __provider });
    };
    await Promise.all(Array.from(this.resources.values(), (resource) => read(resource).catch(this.fail)));
  }

  /** All of one kind go at once. */
  async delete(resources: Map<string, Resource>) {
    const deleteOne = async (key: string, { kind, id, outputs }: Resource) => {
      await this.providers[kind].delete?.(id, sent(outputs));
      this.resources.delete(key);
    };
    for (const kind of KINDS) {
      if (this.hasFailed) return;
      const due = [...resources].filter(([, resource]) => resource.kind === kind);
      await Promise.all(due.map(([key, resource]) => deleteOne(key, resource).catch(this.fail)));
    }
  }
}

/** A program prints to the console, and an invalid one fails by rejections that nobody handles. */
async function captured(run: Run, work: () => Promise<unknown>) {
  const { log, warn, error } = console;
  const listeners = process.listeners("unhandledRejection");
  Object.assign(console, { log: run.print, warn: run.print, error: run.print });
  process.removeAllListeners("unhandledRejection").on("unhandledRejection", run.fail);
  try {
    await work();
    await nextTurn();
  } finally {
    Object.assign(console, { log, warn, error });
    process.off("unhandledRejection", run.fail);
    for (const listener of listeners) process.on("unhandledRejection", listener);
  }
}

export class DirectStack extends Project {
  private readonly state = new Map<string, Resource>();
  private exports = {};

  private constructor(
    private readonly program: string,
    private given,
  ) {
    super();
  }

  /** `program` is JavaScript that sees the package's components, `pulumi`, and the `given` values. */
  static create = async (program: string, given = {}) => new DirectStack(program, given);

  set(changes) {
    this.given = { ...this.given, ...changes };
    return this;
  }

  /** The commands are `up`, `preview`, `refresh` and `destroy`. Only `--refresh` and `--expect-no-changes` count as flags. */
  async run(command: string, ...flags: string[]) {
    const run = new Run(this.state, azureResources(join(this.home, "azure.json")));
    const names = { ...components, pulumi, given: JSON.parse(JSON.stringify(this.given)) };
    const program = (exports) =>
      new Function("exports", ...Object.keys(names), this.program)(exports, ...Object.values(names));
    await captured(run, async () => {
      if (command === "refresh" || flags.includes("--refresh")) await run.refresh();
      if (command === "refresh" || run.hasFailed) return;
      if (command === "destroy") return run.delete(this.state);
      assert.match(command, /^(up|preview)$/);
      const exports = await run.evaluate(program, command === "preview");
      if (command === "up" && !run.hasFailed) this.exports = exports;
      if (run.hasChanges && flags.includes("--expect-no-changes")) run.fail(new Error("no changes were expected"));
    });
    this.transcript += run.output;
    return { code: run.hasFailed ? 1 : 0, output: run.output, stdout: run.output, hasChanges: run.hasChanges };
  }

  /** Whether a preview would create, update or delete anything. */
  async hasChanges() {
    const { code, output, hasChanges } = await this.run("preview");
    assert.equal(code, 0, output);
    return hasChanges;
  }

  outputs = async () => JSON.parse(JSON.stringify(this.exports));
  /** Each as its kind and name, such as `Files edge-1`. */
  resources = async () => [...this.state.keys()];
}
