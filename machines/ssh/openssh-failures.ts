// Tells from ssh's own words why it could not log in, and whether trying again can help.
import { FatalConnectionError } from "../errors";
import { NOT_FOUND } from "./openssh-process";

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
export function explainConfigFailure(address: string, exitCode: number | undefined, stderr: string): Error {
  const said = linesOf(stderr).join("\n");
  if (exitCode === NOT_FOUND)
    return new FatalConnectionError(`transport: "openssh" needs ssh and bash on this machine's PATH. ${said}`.trim());
  return exitCode === undefined || said.includes("Could not resolve")
    ? explainLoginFailure(address, stderr)
    : new FatalConnectionError(`${address}: ssh refused its config or arguments:\n${said}`);
}

export function explainLoginFailure(address: string, stderr: string): Error {
  const lines = linesOf(stderr);
  const said = lines.join("\n");
  const fatal = FATAL.find(({ pattern }) => pattern.test(said));
  return fatal
    ? new FatalConnectionError(`${address}: ssh could not log in:\n${said}\n${fatal.advice}`)
    : new Error(lines.join("; ") || "ssh gave no answer in time");
}
