// An SSH server in this process, which needs neither root nor OpenSSH. It runs commands in real
// shells, and forwards only to loopback. The lab does the same against OpenSSH.
import { spawn } from "node:child_process";
import { generateKeyPairSync } from "node:crypto";
import { once } from "node:events";
import { connect, createServer } from "node:net";
import type { Socket } from "node:net";
import { Server, utils } from "ssh2";
import { atEnd } from "./cleanup";
import { scratch } from "./files";

export function newKey() {
  const { privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
  const pem = privateKey.export({ type: "sec1", format: "pem" });
  return { private: pem, public: `ecdsa-sha2-nistp256 ${utils.parseKey(pem).getPublicSSH().toString("base64")}` };
}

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
  commands: string[] = [];
  inputs: string[] = [];
  env = { PATH: `${scratch({ sudo: [SUDO, 0o755] })}:${process.env.PATH}` };
  private readonly sockets = new Set<Socket>();
  private readonly listener = createServer((socket) => {
    this.connections++;
    this.sockets.add(socket.on("error", () => {}));
    if (this.drops-- > 0) socket.destroy();
    else new Server({ hostKeys: [this.key.private] }, (client) => this.serve(client)).injectSocket(socket);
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

  stop() {
    this.listener.close();
    this.cutConnections();
  }

  private serve(client) {
    client.on("error", () => {});
    client.on("authentication", (login) => {
      const hasKey = login.method === "publickey" && this.clientKey.public.endsWith(login.key.data.toString("base64"));
      if (hasKey || (login.method === "password" && login.password === this.password)) login.accept();
      else login.reject(["publickey", "password"]);
    });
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
