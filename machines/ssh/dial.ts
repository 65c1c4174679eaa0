// One attempt of the builtin client to log in to one host or bastion: why it failed, and whether another can help.
import { createHash } from "node:crypto";
import type { Duplex } from "node:stream";
import { Client } from "ssh2";
import type { ConnectConfig, ServerHostKeyAlgorithm } from "ssh2";
import { addressOf } from "../../core/rollout/connection";
import type { Hop } from "../../core/rollout/connection";
import { FatalConnectionError } from "../errors";
import { readPrivateKey } from "./private-key";
import { KEEPALIVE_COUNT, KEEPALIVE_SECONDS } from "./retry";

/** ssh2 names the stage that failed in `level`. */
type DialError = Error & { readonly level?: string; readonly syscall?: string };

const OPENSSH_ADVICE = 'To use a certificate or ~/.ssh/config, set transport: "openssh"';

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

function explainDialFailure(hop: Hop, error: DialError, agentFailure: string | undefined): Error {
  const cause = fatalCause(hop, error, agentFailure);
  if (cause !== undefined) return new FatalConnectionError(cause);
  return error.syscall === "getaddrinfo" ? unresolved(error) : error;
}

export interface Dialled {
  readonly client: Client;
  readonly hostKey: string;
}

const KEY_ALGORITHMS: readonly ServerHostKeyAlgorithm[] = [
  "ssh-ed25519",
  "ecdsa-sha2-nistp256",
  "ecdsa-sha2-nistp384",
  "ecdsa-sha2-nistp521",
  "rsa-sha2-512",
  "rsa-sha2-256",
  "ssh-rsa",
];

function formatKey(blob: Buffer): string {
  return `${blob.toString("latin1", 4, 4 + blob.readUInt32BE(0))} ${blob.toString("base64")}`;
}

function fingerprint(key: string): string {
  const blob = Buffer.from(key.split(" ")[1] ?? "", "base64");
  return `SHA256:${createHash("sha256").update(blob).digest("base64").replace(/=+$/, "")}`;
}

/** A host has keys of several types, so ask first for the type that we know. */
function algorithmsFor(expectedKey: string = ""): ServerHostKeyAlgorithm[] {
  const isExpected = (algorithm: string): boolean =>
    expectedKey.startsWith(`${algorithm.replace(/^rsa-.*/, "ssh-rsa")} `);
  return KEY_ALGORITHMS.toSorted((a, b) => Number(isExpected(b)) - Number(isExpected(a)));
}

function agentOf({ agentSocketPath, privateKey, password }: Hop): string | undefined {
  return agentSocketPath ?? ((privateKey ?? password) ? undefined : process.env.SSH_AUTH_SOCK);
}

function credentialsOf(hop: Hop): ConnectConfig {
  const { privateKey, password } = hop;
  const agent = agentOf(hop);
  if (!privateKey && !password && !agent)
    throw new FatalConnectionError(
      `${addressOf(hop)}: give privateKey, password or agentSocketPath. ${OPENSSH_ADVICE}`,
    );
  const key = privateKey ? readPrivateKey(privateKey, hop.privateKeyPassword) : undefined;
  if (key instanceof Error) throw new FatalConnectionError(`${addressOf(hop)}: ${key.message}`);
  return {
    username: hop.user,
    privateKey: key?.privateKey,
    passphrase: key?.privateKeyPassword,
    password,
    agent,
    tryKeyboard: password !== undefined,
  };
}

function keyChanged(hop: Hop, expected: string, seen: string): Error {
  return new FatalConnectionError(
    `the host key of ${addressOf(hop)} has changed from ${fingerprint(expected)} to ${fingerprint(seen)}. ` +
      `If the host was rebuilt, check that fingerprint on its console, then set hostKey to "${seen}"`,
  );
}

export function dial(hop: Hop, expectedKey: string | undefined, timeoutMs: number, tunnel?: Duplex): Promise<Dialled> {
  return new Promise((resolve, reject) => {
    const client = new Client();
    let seenKey = "";
    let agentFailure: string | undefined;
    const fail = (error: DialError): void => {
      // ssh2 goes on to the next way of logging in, so this matters only if that fails too.
      if (error.level === "agent") {
        agentFailure = `the SSH agent at ${agentOf(hop) ?? ""} could not be used (${error.message})`;
        return;
      }
      client.destroy();
      if (expectedKey && seenKey && seenKey !== expectedKey) reject(keyChanged(hop, expectedKey, seenKey));
      else reject(explainDialFailure(hop, error, agentFailure));
    };
    client
      .on("ready", () => resolve({ client, hostKey: seenKey }))
      .on("error", fail)
      .on("close", () => fail(new Error("the connection was closed")))
      .on("keyboard-interactive", (_name, _instructions, _language, prompts, answer) =>
        answer(prompts.map(() => hop.password ?? "")),
      )
      .connect({
        ...credentialsOf(hop),
        ...(tunnel ? { sock: tunnel } : { host: hop.host, port: hop.port }),
        readyTimeout: timeoutMs,
        keepaliveInterval: KEEPALIVE_SECONDS * 1000,
        keepaliveCountMax: KEEPALIVE_COUNT,
        algorithms: { serverHostKey: algorithmsFor(expectedKey) },
        hostVerifier: (blob: Buffer): boolean => {
          seenKey = formatKey(blob);
          return seenKey === (expectedKey ?? seenKey);
        },
      })
      // Without this, each small packet of the handshake waits for the last one's acknowledgement.
      .setNoDelay(true);
  });
}
