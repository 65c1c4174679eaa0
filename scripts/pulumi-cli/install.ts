// Finds the Pulumi CLI: on PATH, else by the official download, else built from its Go module.
import { execFileSync, spawnSync } from "node:child_process";
import {
  chmodSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  realpathSync,
  renameSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { homedir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { buildSync } from "esbuild";
import { SemVer } from "semver";

/** Keep this in step with go.mod. */
const VERSION = "v3.277.0";
const PACKAGES_PER_LINE = 200;

export const CACHE: string = join(process.env.XDG_CACHE_HOME ?? join(homedir(), ".cache"), "pulumi-aks-bootstrap");

const DYNAMIC_PROVIDER = `#!/bin/sh
exec node -e 'process.argv.splice(1, 0, require.resolve("@pulumi/pulumi/cmd/dynamic-provider")); require("module").runMain()' -- "$@"
`;

function onPath(): string | undefined {
  const found = (process.env.PATH ?? "")
    .split(delimiter)
    .map((folder) => join(folder, "pulumi"))
    .find(existsSync);
  return found && dirname(realpathSync(found));
}

function build(folder: string): void {
  if (spawnSync("go", ["version"]).error)
    throw new Error("Install Pulumi, or Go to build it with, and run this again.");
  console.error(
    `Building Pulumi ${VERSION} from its Go module. This happens once, and takes about 10 minutes on 2 cores.`,
  );
  mkdirSync(folder, { recursive: true });
  const linkFlags = `-s -w -X github.com/pulumi/pulumi/sdk/v3/go/common/version.Version=${VERSION}`;
  const progress = `/^go: downloading/ { if (++m % 50 == 0) print "  downloaded " m " modules"; fflush(); next }
    /^[^ :]+$/ { if (++n % ${PACKAGES_PER_LINE} == 0) print "  compiled " n " packages"; fflush(); next } { print }`;
  const script =
    'go build -v -trimpath -ldflags "$1" -o "$2" github.com/pulumi/pulumi/pkg/v3/cmd/pulumi 2>&1 | awk "$3" >&2';
  execFileSync("bash", ["-o", "pipefail", "-c", script, "-", linkFlags, join(folder, "pulumi"), progress], {
    cwd: __dirname,
    stdio: "inherit",
  });
  addPlugins(folder);
}

/** A release bundles these two, and the Go module does not. */
function addPlugins(folder: string): void {
  writeFileSync(join(folder, "pulumi-resource-pulumi-nodejs"), DYNAMIC_PROVIDER, { mode: 0o755 });
  buildSync({
    entryPoints: [join(__dirname, "language-host.ts")],
    outfile: join(folder, "pulumi-language-nodejs"),
    banner: { js: "#!/usr/bin/env node" },
    bundle: true,
    platform: "node",
  });
  chmodSync(join(folder, "pulumi-language-nodejs"), 0o755);
}

/** The folder that holds the CLI and its plugins. Progress goes to standard error. */
export async function pulumiFolder(): Promise<string> {
  const folder = onPath() ?? join(CACHE, `pulumi-${VERSION}`);
  if (existsSync(folder)) return folder;
  const { PulumiCommand } = await import("@pulumi/pulumi/automation/index.js");
  mkdirSync(CACHE, { recursive: true });
  const draft = mkdtempSync(join(CACHE, "draft-"));
  // The SDK installs into `bin` under its root, and leaves shell profiles alone.
  const binaries = join(draft, "bin");
  try {
    console.error(`Downloading Pulumi ${VERSION}`);
    await PulumiCommand.install({ version: new SemVer(VERSION), root: draft }).catch((error: unknown) => {
      console.error(`The download failed (${String(error)}).`);
      // Plugins of a half-finished download must not end up beside our build.
      rmSync(binaries, { recursive: true, force: true });
      build(binaries);
    });
    if (!existsSync(folder)) renameSync(binaries, folder);
  } finally {
    rmSync(draft, { recursive: true, force: true });
  }
  return folder;
}

/** The environment for a `pulumi` that keeps everything under `home` and needs no account. */
export function offlineEnvironment(cli: string, home: string): NodeJS.ProcessEnv {
  return {
    ...process.env,
    PATH: [cli, process.env.PATH].join(delimiter),
    PULUMI_HOME: join(home, "home"),
    PULUMI_BACKEND_URL: `file://${home}`,
    PULUMI_CONFIG_PASSPHRASE: "throwaway",
    PULUMI_SKIP_UPDATE_CHECK: "true",
    PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION: "true",
    PULUMI_IGNORE_AMBIENT_PLUGINS: "false",
  };
}
