// Runs the system's ssh so that it cannot prompt, and so that neither it nor its jump hosts' ssh outlives this process.
import { spawn } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { toLines } from "../../core/basics/formats";

export interface SshProcess {
  /** A private folder, which is deleted when the process ends. */
  readonly folder: string;
  /** What it has printed so far. */
  readonly output: { stdout: string; stderr: string };
  /** Its exit code, or nothing if it was killed. */
  readonly ended: Promise<number | undefined>;
  stop(): void;
}

/** The shell's exit code for a program that is missing. */
export const NOT_FOUND: number = 127;

const STDERR_KEPT = 4096;
const LAST_OUTPUT_MS = 1000;

/** We hold the other end of standard input, so `read` returns however we end, even by SIGKILL. */
const SUPERVISOR = toLines(
  "folder=$1 && shift",
  '{ read -r; rm -rf -- "$folder"; kill 0; } <&0 &>/dev/null &',
  `AKS_BOOTSTRAP_SSH=$(type -P ssh) || exit ${NOT_FOUND}`,
  'export AKS_BOOTSTRAP_SSH PATH="$folder:$PATH"',
  'exec -a ssh "$AKS_BOOTSTRAP_SSH" "$@" </dev/null',
);

/**
 * ssh starts another `ssh` from PATH for each jump host, and passes no option on to it, so this script stands first
 * on PATH. A jump may use a master connection that the user has open, but must not leave a new one behind.
 */
const JUMP_SSH = toLines(
  "#!/usr/bin/env bash",
  'exec -a ssh "$AKS_BOOTSTRAP_SSH" -o BatchMode=yes -o ControlMaster=no -o LogLevel=INFO "$@"',
);

/** The folder gets a socket, whose path must be short, and in which ssh would expand `%`. */
function makeFolder(): string {
  return mkdtempSync(join(/^\/[\w./-]{1,59}$/.test(tmpdir()) ? tmpdir() : "/tmp", "aks-ssh-"));
}

export function startSsh(argsFor: (folder: string) => readonly string[], env: NodeJS.ProcessEnv): SshProcess {
  const folder = makeFolder();
  writeFileSync(join(folder, "ssh"), JUMP_SSH, { mode: 0o700 });
  // In a session of its own it has no terminal to prompt on, and `kill 0` reaches only what it started.
  const child = spawn("bash", ["--norc", "-c", SUPERVISOR, "ssh", folder, ...argsFor(folder)], {
    detached: true,
    env: { ...process.env, ...env, SSH_ASKPASS_REQUIRE: "never" },
  });
  const output = { stdout: "", stderr: "" };
  child.stdout.setEncoding("utf8").on("data", (chunk: string) => (output.stdout += chunk));
  child.stderr
    .setEncoding("utf8")
    .on("data", (chunk: string) => (output.stderr = (output.stderr + chunk).slice(-STDERR_KEPT)));
  const stop = (): void => void child.stdin.destroy();
  const ended = new Promise<number | undefined>((resolve) => {
    child.on("close", (code) => resolve(code ?? undefined));
    child.on("error", (error) => {
      rmSync(folder, { recursive: true, force: true });
      output.stderr = error.message;
      resolve(NOT_FOUND);
    });
    // Node closes standard input here. A daemon that a ProxyCommand has started may hold the other pipes for good.
    child.on("exit", () =>
      setTimeout(() => [child.stdout, child.stderr].map((pipe) => pipe.destroy()), LAST_OUTPUT_MS).unref(),
    );
  });
  return { folder, output, ended, stop };
}
