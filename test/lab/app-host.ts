// A host with one service and two files of ours, whose applier can be paused at each phase of a change.
import fs from "node:fs";
import { DirectStack } from "../support/direct-stack";
import { exists, read, STATE, write } from "../support/files";
import { asFiles } from "../support/node";
import { until } from "../support/processes";
import { service } from "./guest";
import type { Guest } from "./guest";
import { Host } from "./hosts";

export const PROGRAM = `
  const config = new NodeConfig("edge", given.spec);
  const { changed, hostKey } = new FlexNode("edge-1", { config, connection: given.connection, ...given.args });
  Object.assign(exports, { changed, hostKey });`;

export const APP = {
  "/etc/app/a.conf": ["host's", 0o640],
  "/etc/systemd/system/app.service": service("cat /etc/app/a.conf >>/started; echo >>/started"),
};
export const version = (word: string) => ({
  distro: "ubuntu",
  files: asFiles({ "/etc/app/a.conf": word, "/opt/app/b.conf": word }),
});
export const versionOn = ({ root }: Guest) =>
  [...new Set(["/etc/app/a.conf", "/opt/app/b.conf"].map((path) => read(root, path)))].join(" and ");
export const idle = ({ root }: Guest) =>
  until("the applier to end", () => !exists(root, STATE, "journal") && !exists(root, STATE, "scratch"));

// Each of these stops once at the call that /pause-at matches, until /paused is removed.
const pausing = (tool: string) => [
  `#!/bin/bash\nif [[ -e /pause-at && "${tool} $*" == $(</pause-at) ]]; then /bin/mv /pause-at /paused; while [ -e /paused ]; do sleep 0.05; done; fi\nexec /usr/bin/${tool} "$@"\n`,
  0o755,
];
export const PHASES = {
  checking: "sha256sum *",
  staging: "chmod *",
  "opening the journal": "mv *scratch *journal",
  "between two renames": "mv -ft ./opt/app *",
  restarting: "systemctl restart *",
  "the health check": "true checking",
  committing: "mv *journal *scratch",
};
export const pausingArgs = (ending = "") => ({
  restart: ["app.service"],
  healthCheck: { command: `/usr/local/bin/true checking${ending}` },
});

export function pausingHost() {
  const tools = ["sha256sum", "chmod", "mv", "systemctl", "true"].map((tool) => [
    `/usr/local/bin/${tool}`,
    pausing(tool),
  ]);
  return new Host({ ...APP, ...Object.fromEntries(tools) }).enable("app").boot();
}

/** Calls `start`, and resolves once the applier has paused. */
export async function pauseAt<T>({ root }: Guest, pattern: string, start: () => T) {
  write(root, { "/pause-at": pattern });
  const started = start();
  await until(pattern, () => exists(root, "paused"));
  return { started };
}

export const resume = ({ root }: Guest) => fs.rmSync(`${root}/paused`);

/** Writes /a as a new resource, and returns its outputs. It rejects with all that a failed run has printed. */
export async function createOn(connection) {
  const stack = await DirectStack.create(PROGRAM, {
    spec: { distro: "ubuntu", files: asFiles({ "/a": "here" }) },
    connection,
  });
  await stack.up();
  return stack.outputs();
}
