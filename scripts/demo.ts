// `npm run demo`: the quick start under the real engine, with all of its state in a scratch folder.
import { spawnSync } from "node:child_process";
import { cpSync, mkdtempSync, readdirSync, readFileSync, statSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { offlineEnvironment, pulumiFolder } from "./pulumi-cli/install";

const TOP = join(__dirname, "..");

function heading(text: string): void {
  console.log(`\n=== ${text}\n`);
}

async function main(): Promise<void> {
  const scratch = mkdtempSync(join(tmpdir(), "aks-bootstrap-demo-"));
  const node = join(scratch, "node");
  const env = offlineEnvironment(await pulumiFolder(), scratch);
  const pulumi = (words: readonly string[], shouldFail: boolean = false): void => {
    const { status } = spawnSync("pulumi", [...words, "--non-interactive"], { cwd: scratch, env, stdio: "inherit" });
    if ((status !== 0) !== shouldFail)
      throw new Error(`pulumi ${words.join(" ")} ended with exit code ${String(status)}`);
  };
  const up = ["up", "--yes", "--skip-preview"];

  // A copy of the project, so that the stack's settings stay out of the checkout.
  for (const part of ["Pulumi.yaml", "examples/quick-start"])
    cpSync(join(TOP, part), join(scratch, part), { recursive: true });
  symlinkSync(join(TOP, "node_modules"), join(scratch, "node_modules"));
  pulumi(["stack", "init", "demo"]);
  heading("1. pulumi up: a node, in a scratch folder");
  pulumi(up);

  heading("2. Change the time server in the base config. The preview shows it once, and ends with its impact");
  pulumi(["config", "set", "ntpServer", "ntp2.example.com"]);
  pulumi(["preview", "--diff"]);
  pulumi(up);

  heading("3. Change a label in the layer that extends the base. Only that layer shows it");
  pulumi(["config", "set", "team", "research"]);
  pulumi(["preview", "--diff"]);

  heading("4. A bad change: the health check fails, and the node rolls itself back");
  pulumi(["config", "set", "maxMapCount", "lots"]);
  pulumi(up, true);
  console.log(`The node still has: ${readFileSync(join(node, "etc/sysctl.d/90-gpu.conf"), "utf8")}`);

  heading(`5. The node's files, in ${node}`);
  for (const path of readdirSync(node, { recursive: true, encoding: "utf8" }).sort()) {
    const stats = statSync(join(node, path));
    if (stats.isFile()) console.log(`0${(stats.mode & 0o777).toString(8)}  /${path}`);
  }
}

void main();
