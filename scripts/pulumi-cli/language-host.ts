// `pulumi-language-nodejs` for a CLI that was built from its Go module, which does not hold one.
// It does the one thing that `pulumi up` needs: it runs the program through the project's own SDK.
import { spawn } from "node:child_process";
import { createRequire } from "node:module";
import { join } from "node:path";
import { Server, ServerCredentials } from "@grpc/grpc-js";
import type { sendUnaryData, ServerUnaryCall } from "@grpc/grpc-js";
import { LanguageRuntimeService } from "@pulumi/pulumi/proto/language_grpc_pb";
import { GetRequiredPluginsResponse, RunResponse } from "@pulumi/pulumi/proto/language_pb";
import type { RunRequest } from "@pulumi/pulumi/proto/language_pb";
import { PluginInfo } from "@pulumi/pulumi/proto/plugin_pb";

/** The SDK's way of saying that it has already reported the error. */
const ALREADY_REPORTED = 32;

function run({ request }: ServerUnaryCall<RunRequest, RunResponse>, reply: sendUnaryData<RunResponse>): void {
  const flags = {
    engine: process.argv.at(-1) ?? "",
    monitor: request.getMonitorAddress(),
    organization: request.getOrganization(),
    project: request.getProject(),
    stack: request.getStack(),
    pwd: request.getPwd(),
    parallel: String(request.getParallel()),
  };
  const args = [
    createRequire(join(flags.pwd, "index.js")).resolve("@pulumi/pulumi/cmd/run"),
    ...Object.entries(flags).flatMap(([name, value]) => [`--${name}`, value]),
    ...(request.getDryrun() ? ["--dry-run"] : []),
    request.getInfo()?.getEntryPoint() ?? ".",
  ];
  const env = {
    ...process.env,
    PULUMI_NODEJS_TYPESCRIPT: String(request.getInfo()?.getOptions()?.toJavaScript().typescript !== false),
    PULUMI_CONFIG: JSON.stringify(Object.fromEntries(request.getConfigMap().toArray())),
    PULUMI_CONFIG_SECRET_KEYS: JSON.stringify(request.getConfigsecretkeysList()),
  };
  const program = spawn(process.execPath, args, { cwd: flags.pwd, env, stdio: ["ignore", "inherit", "inherit"] });
  process.on("exit", () => program.kill());
  program.on("close", (code) => {
    const response = new RunResponse().setBail(code === ALREADY_REPORTED);
    if (code !== 0 && code !== ALREADY_REPORTED) response.setError(`the program ended with exit code ${String(code)}`);
    reply(null, response);
  });
}

// The engine holds the other end, so this is how an engine that was killed is noticed.
process.stdin.on("end", () => process.exit(1)).resume();

const server = new Server();
server.addService(LanguageRuntimeService, {
  run,
  getPluginInfo: (_call: unknown, reply: sendUnaryData<PluginInfo>) => reply(null, new PluginInfo()),
  getRequiredPlugins: (_call: unknown, reply: sendUnaryData<GetRequiredPluginsResponse>) =>
    reply(null, new GetRequiredPluginsResponse()),
});
server.bindAsync("127.0.0.1:0", ServerCredentials.createInsecure(), (error, port) => {
  if (error) throw error;
  console.log(port);
});
