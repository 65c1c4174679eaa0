// What a rollout has to know of a host.
import { HOST_PROBE } from "../applier/text";
import { withArguments } from "../core/basics/formats";
import { explainNoShell } from "./no-shell";
import type { Transport } from "./machine";

const PHASES = ["up", "booting", "rebooting", "folder"] as const;

export interface HostFacts {
  /** In lower case, as kubelet would name the Node. Empty for a folder with no `etc/hostname`. */
  readonly name: string;
  readonly phase: (typeof PHASES)[number];
  readonly bootId: string;
  /** The id of the change that waits to be confirmed, or empty. */
  readonly holdId: string;
  readonly runsKubelet: boolean;
}

export async function probeHost(transport: Transport): Promise<HostFacts> {
  const { exitCode, stdout, stderr } = await transport.run(withArguments([transport.root ?? ""], HOST_PROBE));
  const fact = (name: string): string => new RegExp(`#host ${name}=(.*)\n`).exec(stdout)?.[1] ?? "";
  const phase = PHASES.find((known) => known === fact("phase"));
  if (!phase)
    throw new Error(
      explainNoShell(exitCode, stderr) ?? `the host did not answer: ${stderr.trim() || "the connection was lost"}`,
    );
  return {
    name: fact("name").toLowerCase(),
    phase,
    bootId: fact("boot"),
    holdId: fact("hold"),
    runsKubelet: fact("kubelet") === "active",
  };
}
