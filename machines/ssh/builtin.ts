// The builtin SSH client as a transport.
import type { Duplex } from "node:stream";
import type { Client } from "ssh2";
import { addressOf, shellOf } from "../../core/rollout/connection";
import type { BuiltinConnection, Hop } from "../../core/rollout/connection";
import { FatalConnectionError } from "../errors";
import { dial, unresolved } from "./dial";
import type { Dialled } from "./dial";
import { DIAL_SECONDS, keepTrying } from "./retry";
import type { ScriptResult, Transport } from "../machine";

/** The host keys that were seen, by `host:port`, or for a bastion by `proxy host:port`. */
export type KnownKeys = Readonly<Record<string, string>>;

export interface SshTransport extends Transport {
  readonly knownKeys: KnownKeys;
}

export function proxyKeyName(proxy: Hop): string {
  return `proxy ${addressOf(proxy)}`;
}

function openTunnel(bastion: Client, { host, port }: Hop, timeoutMs: number): Promise<Duplex> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => reject(new Error("the bastion got no answer from the host")), timeoutMs);
    bastion.forwardOut("127.0.0.1", 0, host, port, (error, tunnel) => {
      clearTimeout(timer);
      if (!error) resolve(tunnel);
      else if (/prohibited/i.test(error.message))
        reject(new FatalConnectionError("the bastion forbids TCP forwarding"));
      else reject(/not known|name resolution/i.test(error.message) ? unresolved(error) : error);
    });
  });
}

function run(client: Client, shell: string, script: string): Promise<ScriptResult> {
  return new Promise((resolve, reject) => {
    const [stdout, stderr]: [Buffer[], Buffer[]] = [[], []];
    let exitCode: number | undefined;
    client.exec(shell, (error, channel) => {
      if (error) return reject(error);
      channel.stderr.on("data", (chunk: Buffer) => stderr.push(chunk));
      channel
        .on("data", (chunk: Buffer) => stdout.push(chunk))
        .on("exit", (code: number | null) => (exitCode = code ?? undefined))
        // The script may end without reading all of its input; its exit code tells the rest.
        .on("error", () => undefined)
        .on("close", () =>
          resolve({ exitCode, stdout: Buffer.concat(stdout).toString(), stderr: Buffer.concat(stderr).toString() }),
        )
        .end(script);
    });
  });
}

async function connectOnce(connection: BuiltinConnection, known: KnownKeys, deadline: number): Promise<SshTransport> {
  const timeoutOf = (hop: Hop): number =>
    Math.max(1000, Math.min((hop.perDialTimeout ?? DIAL_SECONDS) * 1000, deadline - Date.now()));
  const knownKeys: Record<string, string> = {};
  const dialHop = async (hop: Hop, keyName: string, tunnel?: Duplex): Promise<Dialled> => {
    const dialled = await dial(hop, hop.hostKey ?? known[keyName], timeoutOf(hop), tunnel);
    knownKeys[keyName] = dialled.hostKey;
    return dialled;
  };

  const { proxy } = connection;
  const bastion = proxy && (await dialHop(proxy, proxyKeyName(proxy))).client;
  try {
    const tunnel = bastion && (await openTunnel(bastion, connection, timeoutOf(connection)));
    const { client } = await dialHop(connection, addressOf(connection), tunnel);
    return {
      root: connection.root,
      knownKeys,
      run: (script) => run(client, shellOf(connection), script),
      close: (): void => {
        client.end();
        bastion?.end();
      },
    };
  } catch (error) {
    bastion?.end();
    throw error;
  }
}

export function connectBuiltin(connection: BuiltinConnection, known: KnownKeys): Promise<SshTransport> {
  return keepTrying(connection, (deadline) => connectOnce(connection, known, deadline));
}
