import { join } from "node:path";
import { atEnd } from "./cleanup";
import { exists, scratch } from "./files";
import { must, start, until } from "./processes";

/** Starts a real ssh-agent that holds these keys, and returns its socket. */
export async function agentWith(privateKeys: readonly string[]): Promise<string> {
  const socket = join(scratch(), "socket");
  const { child } = start("ssh-agent", ["-D", "-a", socket]);
  atEnd(() => child.kill());
  await until("the agent", () => exists(socket));
  for (const input of privateKeys)
    await must("ssh-add", ["-"], { input, env: { ...process.env, SSH_AUTH_SOCK: socket } });
  return socket;
}
