// A scale set whose instances are real guests, behind the stand-in for Azure.
import { once } from "node:events";
import { createServer } from "node:https";
import { text } from "node:stream/consumers";
import { shellQuote } from "../../core/basics/formats";
import { Arm } from "../stand-ins/arm";
import type { Machine } from "../stand-ins/arm";
import { atEnd } from "../support/cleanup";
import { exists, read } from "../support/files";
import type { Tree } from "../support/files";
import { until } from "../support/processes";
import type { Project } from "../support/project";
import type { Guest } from "./guest";

export const HANDLER = "/var/lib/waagent/run-command-handler";
const PID = "/run/run-command-handler.pid";
const NEVER = new Promise<never>(() => undefined);

/** It runs a command as Azure/run-command-handler-linux does, at commit f95dc24. */
export class Instance implements Machine {
  guest!: Guest;
  private disks = 0;
  private commands = 0;

  constructor(private readonly newGuest: (tree: Tree) => Promise<Guest>) {}

  async boot({ virtualMachineProfile: { osProfile, storageProfile } }) {
    await this.guest?.stop();
    this.guest = await this.newGuest({
      "/etc/image": storageProfile.imageReference.id,
      "/var/lib/cloud/seed/nocloud/user-data": Buffer.from(osProfile.customData, "base64"),
      "/var/lib/cloud/seed/nocloud/meta-data": `instance-id: disk-${++this.disks}\n`,
    });
  }

  /** Named parameters are environment variables. A timeout kills only the top bash, and a signal gives exit code -1. */
  async execute({ source, parameters = [], protectedParameters = [], timeoutInSeconds }) {
    const folder = `${HANDLER}/download/aks-bootstrap/${this.commands++}`;
    const agentIsUp = async () => /running|degraded/.test((await this.guest.run("systemctl is-system-running")).stdout);
    if (!(await until("Azure's agent", agentIsUp).catch(() => false))) return NEVER;
    const handler = `echo $$ >${PID}; timeout --foreground -s KILL ${timeoutInSeconds} /bin/bash -c ${folder}/script.sh >stdout 2>stderr`;
    const { stdout } = await this.guest.run(`mkdir -p ${folder}; cd ${folder}
      PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin
      printf %s ${shellQuote(source.script)} >script.sh; chmod 500 script.sh
      ${[...parameters, ...protectedParameters].map(({ name, value }) => `export ${name}=${shellQuote(value)}`).join("\n")}
      setsid -w bash -c ${shellQuote(handler)} </dev/null; code=$?; rm -f ${PID}
      [[ -e /run/aks-bootstrap-rebooting ]] || echo "exit $code"`);
    const code = /^exit (\d+)$/m.exec(stdout)?.[1];
    if (code === undefined) return NEVER;
    const stream = (name) => (exists(this.guest.root, folder, name) ? read(this.guest.root, folder, name) : "");
    return {
      exitCode: code === "0" ? 0 : Number(code) > 128 ? -1 : Number(code),
      stdout: stream("stdout"),
      stderr: stream("stderr"),
    };
  }

  /** Resolves to whether a command was running. */
  kill = async () => (await this.guest.run(`kill -KILL -- -$(cat ${PID})`)).code === 0;
  stop = () => this.guest.stop();
}

/** Gives the stack an Azure of its own, on loopback, which makes the scale set `gpu`'s instances with `newGuest`. */
export async function azureFor(stack: Project, newGuest: (name: string, tree: Tree) => Promise<Guest>) {
  const arm = new Arm({
    model: () => stack.azure.scaleSets.gpu,
    machine: (name) => new Instance((tree) => newGuest(name, tree)),
    pageSize: 2,
    refill: 10,
    pollSeconds: 1,
  });
  // run.sh has made these, and Node trusts them.
  const [key, cert] = [read("/run/azure.key"), read("/run/azure.crt")];
  const server = createServer({ key, cert }, async (request, response) => {
    const { method, url, headers: sent } = request;
    const body = await text(request).catch(() => "");
    const answer = await arm.handle(method!, `https://${sent.host}${url}`, sent.authorization ?? "", body);
    response.writeHead(answer.status, { "content-type": "application/json", ...answer.headers });
    response.end(JSON.stringify(answer.body));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  atEnd(() => server.close().closeAllConnections());
  stack.editAzure((azure) => (azure.endpoint = `https://127.0.0.1:${server.address().port}`));
  return arm;
}
