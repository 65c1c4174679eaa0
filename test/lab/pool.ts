// A pool's running instances: Azure's real SDK, a stand-in for Azure, and real guests.
import assert from "node:assert/strict";
import { gunzipSync } from "node:zlib";
import { bootstrapManifests } from "../../core";
import { SIGNATURE } from "../stand-ins/arm";
import { POOL } from "../support/azure";
import { read } from "../support/files";
import { image } from "../support/hotfixes";
import { assertHidden, TOKEN_SECRET } from "../support/specs";
import { azureFor, HANDLER } from "./azure";
import { ControlPlane, CREDENTIALS } from "./control-plane";

export const PROGRAM = `
  const files = given.files.map((file) => file.isSecret ? { path: file.path, content: pulumi.secret(file.content) } : file);
  const config = new NodeConfig("gpu", { distro: "ubuntu", ...given.spec, files });
  const cluster = given.kubeconfig && { kubeconfig: given.kubeconfig };
  const { current, behind, configDigest } = new NodePool("gpu", { ...given.pool, config, cluster, rollout: given.rollout });
  Object.assign(exports, { current, behind, configDigest });`;

const PASSWORD = "the-files-password";
const SECRET_FILE = { path: "/etc/password", content: PASSWORD, isSecret: true };
export const setting = (content: string, onChange = undefined) => ({ path: "/etc/setting", content, onChange });
export const withSetting = (...args) => ({ files: [SECRET_FILE, setting(...args)] });

/** Which of the applier's steps a command starts, if any. */
export function stepOf({ kind, body }) {
  const parts = kind === "PUT command" ? body.properties.protectedParameters.slice(1) : [];
  const input = parts.length > 0 && gunzipSync(Buffer.from(parts.map(({ value }) => value).join(""), "base64"));
  return input ? (/^set -- ([a-z-]+) /m.exec(input.toString())?.[1] ?? "probe") : undefined;
}

export const vmsAt = (requests, step: string) =>
  requests.filter((request) => stepOf(request) === step).map(({ vm }) => vm);

/** Three instances, under a Deployment with a disruption budget. */
export class Pool {
  plane;
  stack;
  arm;
  /** What the program was last given for good. */
  given;

  /** `kind` is `Stack` or `DirectStack`. */
  async start(kind) {
    const plane = (this.plane = await ControlPlane.start());
    await plane.apply(...bootstrapManifests(plane.contract.bootstrapToken));
    this.given = {
      kubeconfig: plane.kubeconfig(),
      spec: { contract: plane.contract },
      files: [
        SECRET_FILE,
        setting("first"),
        { path: "/etc/leaving/file", content: "" },
        { path: "/etc/motd", content: "ours" },
      ],
      pool: POOL,
      rollout: { maxUnavailable: 2 },
    };
    this.stack = await kind.create(PROGRAM, this.given);
    this.arm = await azureFor(this.stack, async (name, tree) => {
      const guest = plane.guest(name, { ...image(), "/etc/motd": "the image's", ...tree });
      await (await guest.withNetworkSysctls().boot()).sh("ctr -n k8s.io images import /lab/image.tar");
      return guest;
    });
    assert.match(await this.stack.up(), /waiting for Azure to provision gpu000000/);
    await plane.deploy(3, 2);
    await plane.assertInService(3);
  }

  /** A change stays for the other tests. An attempt does not. */
  change = (changes) => this.stack.set((this.given = { ...this.given, ...changes }));
  attempt = (changes) => this.stack.set({ ...this.given, ...changes });
  vms = () => [...this.arm.vms.values()];
  guests = () => this.vms().map(({ machine }) => machine.guest);
  names = () => this.vms().map(({ name }) => name.toLowerCase());
  onEach = (command: string) => Promise.all(this.guests().map((guest) => guest.sh(command)));
  settings = () => this.guests().map(({ root }) => read(root, "/etc/setting"));

  /** The requests that `work` causes. */
  during = async (work: () => Promise<unknown>) => {
    const start = this.arm.requests.length;
    await work();
    return this.arm.requests.slice(start);
  };

  remove = async (id: string) => {
    const name = this.arm.vms.get(id).name.toLowerCase();
    await this.arm.delete(id);
    await this.plane.kubectl(`delete node ${name}`);
    await this.plane.kubectl(`delete pod --force --field-selector spec.nodeName=${name}`);
  };

  /** No command is left, and no secret has shown. */
  assertNoTrace = async () => {
    const { arm, stack, onEach, vms } = this;
    const sent = arm.requests.map(({ body }) =>
      JSON.stringify({ ...body?.properties, protectedParameters: undefined }),
    );
    const kept = await onEach(`cat $(find ${HANDLER} -type f) /dev/null`);
    const all = [...sent, ...arm.views, ...kept, stack.transcript].join();
    for (const secret of [PASSWORD, TOKEN_SECRET, SIGNATURE, CREDENTIALS[0]]) assertHidden(all, secret);
    assert.doesNotMatch(all, /H4sIAAAA/, "nor has anything that was only packed");
    assert.deepEqual(
      vms().filter(({ command }) => command),
      [],
    );
  };
}
