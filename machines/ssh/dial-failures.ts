// Says why the builtin client could not log in, and whether trying again can help.
import { addressOf } from "../../core/rollout/connection";
import type { Hop } from "../../core/rollout/connection";
import { FatalConnectionError } from "../errors";

/** ssh2 names the stage that failed in `level`. */
export type DialError = Error & { readonly level?: string; readonly syscall?: string };

export const OPENSSH_ADVICE: string = 'To use a certificate or ~/.ssh/config, set transport: "openssh"';

function fatalCause(hop: Hop, { level, message }: DialError, agentFailure: string | undefined): string | undefined {
  const address = addressOf(hop);
  if (/too many authentication failures/i.test(message))
    return (
      `${address} hung up after too many failed logins, as it does when an SSH agent offers too many keys. Give the ` +
      'right one as privateKey, or set transport: "openssh", with IdentityFile and IdentitiesOnly in ssh\'s config'
    );
  if (level === "handshake" && message.includes("no matching"))
    return `${address} has no algorithm in common with the builtin client (${message}). Try transport: "openssh"`;
  if (level !== "client-authentication") return undefined;
  const rejected = `${address} rejected the key or password for the user ${hop.user}`;
  if (agentFailure === undefined) return `${rejected}. ${OPENSSH_ADVICE}`;
  return (hop.privateKey ?? hop.password)
    ? `${rejected}, and ${agentFailure}`
    : `${address}: ${agentFailure}. Check agentSocketPath or $SSH_AUTH_SOCK with ssh-add -l, or give privateKey`;
}

/** This is worth another try, since a new machine's name takes a while to reach DNS. */
export function unresolved({ message }: Error): Error {
  return new Error(`its name does not resolve (${message}). For a Host of ~/.ssh/config, set transport: "openssh"`);
}

export function explainDialFailure(hop: Hop, error: DialError, agentFailure: string | undefined): Error {
  const cause = fatalCause(hop, error, agentFailure);
  if (cause !== undefined) return new FatalConnectionError(cause);
  return error.syscall === "getaddrinfo" ? unresolved(error) : error;
}
