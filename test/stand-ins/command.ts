// Stands in for @pulumi/command's plugin, whose Go module is not a dependency that we can build.
// As that does, it runs `create`, or `update` on any change, over one SSH connection each. Unlike it,
// it fails without a host key, since the real one would then accept any.
import { randomUUID } from "node:crypto";
import { provider } from "@pulumi/pulumi";
import { Client } from "ssh2";
import { plain } from "./plain";

function dial({ host, port = 22, user, privateKey, password, hostKey }, sock?) {
  const hostVerifier = (key: Buffer) => hostKey?.split(" ")[1] === key.toString("base64");
  return new Promise<Client>((resolve, reject) => {
    const client = new Client().on("ready", () => resolve(client)).on("error", reject);
    client.connect({ host, port, username: user, privateKey, password, sock, hostVerifier }).setNoDelay(true);
  });
}

const called = (method) =>
  new Promise((resolve, reject) => method((error, value) => (error ? reject(error) : resolve(value))));

async function execute(properties, verb: string) {
  const { connection, stdin = "", ...commands } = plain(properties);
  const bastion = connection.proxy && (await dial(connection.proxy));
  const tunnel =
    bastion && (await called((done) => bastion.forwardOut("127.0.0.1", 0, connection.host, connection.port, done)));
  const client = await dial(connection, tunnel);
  const channel = await called((done) => client.exec(commands[verb] ?? commands.create, done));
  const output = { stdout: "", stderr: "" };
  channel.on("data", (chunk) => (output.stdout += chunk)).stderr.on("data", (chunk) => (output.stderr += chunk));
  const code = await new Promise((resolve) => channel.on("close", resolve).end(stdin));
  client.end();
  bastion?.end();
  if (code !== 0) throw new Error(`exited with status ${code}: ${output.stdout}${output.stderr}`);
  return { ...properties, ...output };
}

void provider.main(
  {
    version: "1.2.1",
    check: async (_urn, _olds, inputs) => ({ inputs }),
    diff: async () => ({}),
    create: async (_urn, inputs) => ({ id: randomUUID(), outs: await execute(inputs, "create") }),
    update: async (_id, _urn, _olds, inputs) => ({ outs: await execute(inputs, "update") }),
  },
  process.argv.slice(2),
);
