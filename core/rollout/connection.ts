// How a node is reached: over SSH, or as a folder. Most of the SSH fields are those of @pulumi/command.
import { z } from "zod";
import { findKeyword } from "../input/json-schema";
import { parse } from "../input/validate";
import { fields, matching, nonEmpty, seconds } from "../spec/fields";
import { maskInput, withRole } from "../spec/roles";
import { fieldAt, isRecord } from "../basics/tree";

const HOST_KEY = /(?:^|\s)((?:ssh-(?:ed25519|rsa)|ecdsa-sha2-nistp\d+) [A-Za-z0-9+/]+=*)(?:\s|$)/;

const port = z.number().int().min(1).max(65_535);

const hopFields = {
  /** The host's name or address. With `transport: "openssh"`, also a `Host` of ssh's config. */
  host: nonEmpty,
  /**
   * The SSH port.
   * @default 22; with `transport: "openssh"`, what ssh's config says
   */
  port: port.default(22),
  /**
   * The account to log in to.
   * @default "root"; with `transport: "openssh"`, what ssh's config says
   */
  user: nonEmpty.default("root"),
  /**
   * The text of a private key, in OpenSSH's, PEM or PKCS#8 format. Always treated as a secret.
   * @default none
   */
  privateKey: withRole("secret", z.string()).optional(),
  /**
   * The passphrase of `privateKey`. Always treated as a secret.
   * @default none
   */
  privateKeyPassword: withRole("secret", z.string()).optional(),
  /**
   * The account's password. Always treated as a secret, and never given to sudo.
   * @default none
   */
  password: withRole("secret", z.string()).optional(),
  /**
   * The socket of an SSH agent.
   * @default $SSH_AUTH_SOCK, when there is no key and no password
   */
  agentSocketPath: z.string().optional(),
  /**
   * The host's public key, such as `ssh-ed25519 AAAA…`.
   * @default the first key seen at this address is kept in state
   */
  hostKey: matching(HOST_KEY, 'must be a public key such as "ssh-ed25519 AAAA…", as ssh-keyscan prints it')
    .transform((line) => HOST_KEY.exec(line)?.[1] ?? line)
    .optional(),
  /**
   * How many seconds one attempt to connect may take.
   * @default 15
   */
  perDialTimeout: seconds().optional(),
  /**
   * How many failed attempts to allow; -1 is no limit.
   * @default as many as fit in `connectTimeoutSeconds`
   */
  dialErrorLimit: z.number().int().min(-1).optional(),
};

const hop = fields(hopFields);

const sshSchema = fields({
  ...hopFields,
  /**
   * Which SSH client connects. `openssh` is the system's own `ssh`, with its config, certificates and `known_hosts`.
   * @default "builtin", which reads no files
   */
  transport: z.enum(["builtin", "openssh"]).optional(),
  /**
   * The file that ssh reads instead of `~/.ssh/config`, as with `ssh -F`. It needs `transport: "openssh"`.
   * @default ssh's usual files
   */
  sshConfigFile: nonEmpty.optional(),
  /**
   * A bastion to connect through.
   * @default none
   */
  proxy: hop.optional(),
  /**
   * Whether to run through `sudo -n`, which must need no password.
   * @default true, unless the user that logs in is root
   */
  sudo: z.boolean().optional(),
  /**
   * How long to keep trying to connect, over all attempts.
   * @default 180
   */
  connectTimeoutSeconds: seconds().optional(),
  /**
   * A folder on the host that stands for `/`, such as a mounted image. No service is touched.
   * @default the host's own root
   */
  root: nonEmpty.optional(),
});

function refused(advice: string): z.ZodOptional<z.ZodNever> {
  return z.never(`cannot be used with transport: "openssh"; ${advice}`).optional();
}

/** The parsed connection is stored in state, so naming the default transport must leave no trace in it. */
const builtinSchema = sshSchema
  .extend({ sshConfigFile: z.never('needs transport: "openssh"').optional() })
  .transform(({ transport: _transport, sshConfigFile: _file, ...connection }) => connection);

/** It has no defaults, since they would override ssh's config. ssh pastes host and user into a ProxyCommand's shell. */
const openSshSchema = sshSchema.extend({
  transport: z.literal("openssh"),
  host: matching(
    /^[\p{L}\p{N}_:][\p{L}\p{N}_.:@%+/-]*$/u,
    "must be a host's name or address, or a Host of ssh's config, with no leading - and no spaces or quotes",
  ),
  port: port.optional(),
  user: matching(
    /^[\p{L}\p{N}_][\p{L}\p{N}_.@+\\-]*$/u,
    "must be an account's name, with no leading - and no spaces or quotes",
  ).optional(),
  privateKey: refused("name the key's file with IdentityFile in ssh's config, or add the key to an SSH agent"),
  privateKeyPassword: refused("add the key to an SSH agent with ssh-add"),
  password: refused("log in with a key, or leave out transport"),
  hostKey: refused("put the host's key in ssh's known_hosts"),
  proxy: refused("set ProxyJump in ssh's config"),
});

const folderSchema = fields({
  /** A folder on this machine that stands for the node's `/`, relative to the program. No service is touched. */
  root: nonEmpty,
});

export type Hop = z.output<typeof hop>;
export type BuiltinConnection = z.output<typeof builtinSchema>;
export type OpenSshConnection = z.output<typeof openSshSchema>;
export type SshConnection = BuiltinConnection | OpenSshConnection;
export type Connection = SshConnection | z.output<typeof folderSchema>;
/** An SSH connection, or a folder on this machine. */
export type ConnectionInput = z.input<typeof sshSchema> | z.input<typeof folderSchema>;

/** Takes a connection as it was given, which may not be valid. */
export function usesOpenSsh(connection: unknown): boolean {
  const transport = fieldAt(connection, "transport");
  return typeof transport === "string" && findKeyword(transport, ["openssh"]) !== undefined;
}

export function parseConnection(value: unknown): Connection {
  if (isRecord(value) && "root" in value && !("host" in value)) return parse(folderSchema, value);
  return usesOpenSsh(value) ? parse(openSshSchema, value) : parse(builtinSchema, value);
}

export function addressOf(connection: Connection | Hop): string {
  if (!("host" in connection)) return connection.root;
  return connection.port === undefined ? connection.host : `${connection.host}:${connection.port}`;
}

/** The same for two connections that lead to one machine by the same address. */
export function placeOf(connection: Connection): string {
  const way =
    "host" in connection
      ? [connection.proxy && addressOf(connection.proxy), connection.host, connection.port ?? 22]
      : [];
  return JSON.stringify([...way, connection.root]);
}

export function shellOf({ sudo, user }: Pick<BuiltinConnection, "sudo" | "user">): string {
  return (sudo ?? user !== "root") ? "sudo -n bash -s" : "bash -s";
}

export function secretsOf(connection: Connection): string[] {
  return Object.values(maskInput(sshSchema, connection, []).secrets);
}
