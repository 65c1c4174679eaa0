// The system's own ssh as a transport. One ssh logs in and holds the connection as a master; each script runs over it.
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { poll } from "../../core/basics/poll";
import { addressOf, shellOf } from "../../core/rollout/connection";
import type { OpenSshConnection } from "../../core/rollout/connection";
import { FatalConnectionError } from "../errors";
import { runProgram } from "../folder";
import type { ScriptResult, Transport } from "../machine";
import { NOT_FOUND, startSsh } from "./openssh-process";
import type { SshProcess } from "./openssh-process";
import { DIAL_SECONDS, KEEPALIVE_COUNT, KEEPALIVE_SECONDS, keepTrying } from "./retry";

/** Failures that a retry cannot mend, each with what to do. The jump hosts' ssh writes to the same stderr. */
const FATAL: readonly { readonly pattern: RegExp; readonly advice: string }[] = [
  {
    pattern: /^Host key for .* has changed and you have requested strict checking/m,
    advice:
      "If the host was rebuilt, check that fingerprint on its console, then remove the old key with ssh-keygen -R.",
  },
  {
    pattern: /^Host key verification failed/m,
    advice:
      "ssh cannot ask about a new host here. Add its key to known_hosts, or set StrictHostKeyChecking accept-new.",
  },
  {
    pattern: /^\S+@\S+: Permission denied \(/m,
    advice:
      "ssh cannot ask for a password or passphrase here. If the key needs an agent, check with ssh-add -l that one runs and has it.",
  },
  {
    pattern: /^Received disconnect .*Too many authentication failures/m,
    advice: "Name the right key with IdentityFile and IdentitiesOnly in ssh's config.",
  },
  {
    pattern: /^Unable to negotiate with |^Bad server host key: /m,
    advice: "Allow one of the host's algorithms in ssh's config.",
  },
  { pattern: /open failed: administratively prohibited/, advice: "The jump host forbids TCP forwarding." },
  {
    pattern:
      /exec: .*not found|command not found|^\S*sh: .*(No such file or directory|Permission denied)$|^jumphost loop/m,
    advice: "Check ProxyCommand and ProxyJump in ssh's config.",
  },
];

function linesOf(stderr: string): string[] {
  return stderr.split(/[\r\n]+/).filter((line) => line.trim() !== "");
}

/** A failure of `ssh -G`, which only reads the config. It asks DNS only with CanonicalizeHostname. */
function explainConfigFailure(address: string, exitCode: number | undefined, stderr: string): Error {
  const said = linesOf(stderr).join("\n");
  if (exitCode === NOT_FOUND)
    return new FatalConnectionError(`transport: "openssh" needs ssh and bash on this machine's PATH. ${said}`.trim());
  return exitCode === undefined || said.includes("Could not resolve")
    ? explainLoginFailure(address, stderr)
    : new FatalConnectionError(`${address}: ssh refused its config or arguments:\n${said}`);
}

function explainLoginFailure(address: string, stderr: string): Error {
  const lines = linesOf(stderr);
  const said = lines.join("\n");
  const fatal = FATAL.find(({ pattern }) => pattern.test(said));
  return fatal
    ? new FatalConnectionError(`${address}: ssh could not log in:\n${said}\n${fatal.advice}`)
    : new Error(lines.join("; ") || "ssh gave no answer in time");
}

/** The value that ssh would use for one of its options, whose name is in lower case. */
type Config = (option: string) => string | undefined;

/** ssh's exit code for a failure of its own, and for a command that was killed. */
const CONNECTION_LOST = 255;
/** Lets ssh's own timeout come first, since its message says more. */
const GRACE_MS = 2000;
const SOCKET_POLL_MS = 10;

/** These override the user's config. docs/hosts.md gives the reason for each. */
const MASTER_OPTIONS: readonly string[] = [
  "BatchMode=yes",
  "ControlMaster=yes",
  "ControlPersist=no",
  "ClearAllForwardings=yes",
  "LogLevel=INFO",
  `ServerAliveInterval=${KEEPALIVE_SECONDS}`,
  `ServerAliveCountMax=${KEEPALIVE_COUNT}`,
];

/** An ssh that finds its master gone would make a connection of its own. */
const NEVER_CONNECT: readonly string[] = ["-F", "/dev/null", "-o", "ProxyCommand=false", "-o", "IdentityFile=none"];

const socketIn = (folder: string): string => join(folder, "socket");

function start(connection: OpenSshConnection, argsFor: (folder: string) => readonly string[]): SshProcess {
  const { host, port, user, agentSocketPath, sshConfigFile } = connection;
  const destination = [
    ...(sshConfigFile ? ["-F", sshConfigFile.replace(/^~(?=\/)/, () => homedir())] : []),
    ...(port ? ["-p", String(port)] : []),
    ...(user ? ["-l", user] : []),
    ...(agentSocketPath ? ["-o", "IdentityAgent=SSH_AUTH_SOCK"] : []),
    "--",
    host,
  ];
  const env = agentSocketPath ? { SSH_AUTH_SOCK: agentSocketPath } : {};
  return startSsh((folder) => [...argsFor(folder), ...destination], env);
}

async function readConfig(connection: OpenSshConnection, deadline: number): Promise<Config> {
  const ssh = start(connection, () => ["-G"]);
  // A `Match exec` in the config runs a command, which may hang.
  const timer = setTimeout(() => ssh.stop(), deadline + GRACE_MS - Date.now());
  const exitCode = await ssh.ended;
  clearTimeout(timer);
  if (exitCode !== 0) throw explainConfigFailure(addressOf(connection), exitCode, ssh.output.stderr);
  return (option) => new RegExp(`^${option} (.*)$`, "m").exec(ssh.output.stdout)?.[1];
}

function masterOptions({ perDialTimeout }: OpenSshConnection, config: Config, deadline: number): string[] {
  const dialSeconds = perDialTimeout ?? (Number(config("connecttimeout")) || DIAL_SECONDS);
  const secondsLeft = Math.max(1, Math.ceil((deadline - Date.now()) / 1000));
  return [
    ...MASTER_OPTIONS,
    `ConnectTimeout=${Math.min(dialSeconds, secondsLeft)}`,
    // OpenSSH before 8.7 would refuse this option.
    ...(config("forkafterauthentication") === "yes" ? ["ForkAfterAuthentication=no"] : []),
  ].flatMap((option) => ["-o", option]);
}

/** The socket is our own and not the config's ControlPath, so this is always a new login. ssh makes it once it is in. */
async function logIn(connection: OpenSshConnection, config: Config, deadline: number): Promise<SshProcess> {
  const options = masterOptions(connection, config, deadline);
  const master = start(connection, (folder) => ["-N", "-T", "-S", socketIn(folder), ...options]);
  let hasEnded = false;
  void master.ended.then(() => (hasEnded = true));
  const isIn = (): boolean => !hasEnded && existsSync(socketIn(master.folder));
  const isOver = (): Promise<true | undefined> => Promise.resolve(hasEnded || isIn() ? true : undefined);
  await poll(deadline + GRACE_MS, isOver, () => SOCKET_POLL_MS);
  if (isIn()) return master;
  master.stop();
  throw explainLoginFailure(addressOf(connection), master.output.stderr);
}

/** This second ssh only hands the script to the master, and ends when that does. */
async function run(master: SshProcess, shell: string, script: string): Promise<ScriptResult> {
  const args = [...NEVER_CONNECT, "-T", "-S", socketIn(master.folder), "master", shell];
  const result = await runProgram("ssh", args, script);
  return result.exitCode === CONNECTION_LOST ? { ...result, exitCode: undefined } : result;
}

export function connectOpenSsh(connection: OpenSshConnection): Promise<Transport> {
  return keepTrying(connection, async (deadline) => {
    const config = await readConfig(connection, deadline);
    const shell = shellOf({ sudo: connection.sudo, user: config("user") ?? "" });
    const master = await logIn(connection, config, deadline);
    return { root: connection.root, run: (script) => run(master, shell, script), close: () => master.stop() };
  });
}
