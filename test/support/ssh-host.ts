// An SSH server in this process, which needs neither root nor OpenSSH. It runs commands in real
// shells, and forwards only to loopback. The lab does the same against OpenSSH.
import { spawn } from "node:child_process";
import { generateKeyPairSync } from "node:crypto";
import { once } from "node:events";
import { connect, createServer } from "node:net";
import type { Socket } from "node:net";
import { Server, utils } from "ssh2";
import type { Algorithms, AuthContext } from "ssh2";
import { atEnd } from "./cleanup";
import { scratch } from "./files";

export function newKey() {
  const { privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
  const pem = privateKey.export({ type: "sec1", format: "pem" });
  return { private: pem, public: `ecdsa-sha2-nistp256 ${utils.parseKey(pem).getPublicSSH().toString("base64")}` };
}

// By default the server hangs up on a silent client, which a frozen machine would not.
Server.KEEPALIVE_CLIENT_COUNT_MAX = 1000;

const SUDO =
  '#!/bin/sh\n[ -z "$SUDO_SAYS" ] || { echo "$SUDO_SAYS" >&2; exit 1; }\n[ "$1" = -n ] && shift && exec "$@"\n';

export class SshHost {
  key = newKey();
  clientKey = newKey();
  password = "the-account-password";
  port = 0;
  connections = 0;
  /** How many more connections to drop before the handshake. */
  drops = 0;
  algorithms: Algorithms = {};
  /** The user of each login that succeeded. */
  logins: string[] = [];
  commands: string[] = [];
  inputs: string[] = [];
  env = { PATH: `${scratch({ sudo: [SUDO, 0o755] })}:${process.env.PATH}` };
  private readonly sockets = new Set<Socket>();
  private readonly listener = createServer((socket) => {
    this.connections++;
    this.sockets.add(socket.on("error", () => {}));
    if (this.drops-- > 0) socket.destroy();
    else {
      const config = { hostKeys: [this.key.private], algorithms: this.algorithms };
      new Server(config, (client) => this.serve(client)).injectSocket(socket);
    }
  });

  constructor(public root = scratch()) {}

  async listen() {
    await once(this.listener.listen(this.port, "127.0.0.1"), "listening");
    this.port = this.listener.address().port;
    atEnd(() => this.stop());
    return this;
  }

  get hop() {
    return { host: "127.0.0.1", port: this.port, user: "ops", privateKey: this.clientKey.private };
  }

  /** Always with a root, so that nothing reaches this machine's own files. */
  get connection() {
    return { ...this.hop, root: this.root, connectTimeoutSeconds: 20 };
  }

  cutConnections() {
    for (const socket of this.sockets) socket.destroy();
  }

  /** Stops answering without closing anything, as a machine does that has lost its power. */
  freeze(): void {
    for (const socket of this.sockets) socket.removeAllListeners("data").cork();
  }

  stop() {
    this.listener.close();
    this.cutConnections();
  }

  /** A client first asks, with no signature, whether its key would do. */
  private accepts(login: AuthContext): boolean {
    if (login.method === "password") return login.password === this.password;
    const key = utils.parseKey(this.clientKey.public);
    if (login.method !== "publickey" || key instanceof Error || !key.getPublicSSH().equals(login.key.data))
      return false;
    return !login.blob || !login.signature || key.verify(login.blob, login.signature, login.hashAlgo) === true;
  }

  private serve(client) {
    client.on("error", () => {});
    let user = "";
    client.on("authentication", (login: AuthContext) => {
      user = login.username;
      if (this.accepts(login)) login.accept();
      else login.reject(["publickey", "password"]);
    });
    client.on("ready", () => this.logins.push(user));
    client.on("tcpip", (accept, reject, { destPort }) => {
      const target = connect(destPort, "127.0.0.1", () => target.pipe(accept()).pipe(target)).on("error", () =>
        reject(),
      );
    });
    client.on("session", (accept) =>
      accept().on("exec", (open, _reject, { command }) => {
        const channel = open();
        const index = this.inputs.push("") - 1;
        this.commands.push(command);
        channel.write("Welcome! A chatty .bashrc, with no newline at the end");
        const child = spawn("sh", ["-c", command], { env: this.env });
        channel.on("data", (chunk) => (this.inputs[index] += chunk)).pipe(child.stdin.on("error", () => {}));
        child.stdout.pipe(channel, { end: false });
        child.stderr.pipe(channel.stderr, { end: false });
        child.on("close", (code) => {
          channel.exit(code ?? 255);
          channel.end();
        });
      }),
    );
  }
}
