// How a node is reached. The SSH fields are those of @pulumi/command.
import { z } from "zod";
import { parse } from "../core/input/validate";
import { fields, matching, nonEmpty, seconds } from "../core/spec/fields";
import { maskInput, withRole } from "../core/spec/roles";
import { isRecord } from "../core/basics/tree";

const HOST_KEY = /(?:^|\s)((?:ssh-(?:ed25519|rsa)|ecdsa-sha2-nistp\d+) [A-Za-z0-9+/]+=*)(?:\s|$)/;

const hopFields = {
  /** The host's name or address. */
  host: nonEmpty,
  /**
   * The SSH port.
   * @default 22
   */
  port: z.number().int().min(1).max(65_535).default(22),
  /**
   * The account to log in to.
   * @default "root"
   */
  user: nonEmpty.default("root"),
  /**
   * The text of a private key. Always treated as a secret.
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
   * A bastion to connect through.
   * @default none
   */
  proxy: hop.optional(),
  /**
   * Whether to run through `sudo -n`, which must need no password.
   * @default true, unless `user` is root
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

const folderSchema = fields({
  /** A folder on this machine that stands for the node's `/`, relative to the program. No service is touched. */
  root: nonEmpty,
});

export type Hop = z.output<typeof hop>;
export type SshConnection = z.output<typeof sshSchema>;
export type Connection = SshConnection | z.output<typeof folderSchema>;
/** An SSH connection, or a folder on this machine. */
export type ConnectionInput = z.input<typeof sshSchema> | z.input<typeof folderSchema>;

export function parseConnection(value: unknown): Connection {
  const isFolder = isRecord(value) && "root" in value && !("host" in value);
  return isFolder ? parse(folderSchema, value) : parse(sshSchema, value);
}

export function addressOf(connection: Connection | Hop): string {
  return "host" in connection ? `${connection.host}:${connection.port}` : connection.root;
}

export function shellOf({ sudo, user }: SshConnection): string {
  return (sudo ?? user !== "root") ? "sudo -n bash -s" : "bash -s";
}

export function secretsOf(connection: Connection): string[] {
  return Object.values(maskInput(sshSchema, connection, []).secrets);
}
