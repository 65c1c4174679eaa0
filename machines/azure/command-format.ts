// What goes into a run command, and what comes out. applier/remote/run-command.sh is the other end.
import { randomBytes } from "node:crypto";
import type { RunCommandInputParameter } from "@azure/arm-compute";
import { RUN_COMMAND } from "../../applier/text";
import { gunzip, gzip } from "../../core/basics/bytes";
import { MAX_STREAM_BYTES } from "../../core/basics/limits";
import type { ScriptResult } from "../machine";

/** Azure documents no limit. This keeps to the size that it allows an extension's script. */
export const MAX_PACKED_CHARACTERS: number = 256 * 1024;
/** A parameter becomes an environment variable, and Linux takes 128 KiB for one. */
const PARAMETER_CHARACTERS = 100_000;
/** Azure returns the last 4 KiB, which have to hold our two lines. */
const PIECE_CHARACTERS = 3900;
const VALID_SECONDS = 2 * 3600;
const DIGITS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

/**
 * `unseen` means that the output is from an earlier command. `started` means that this one was cut off or is still
 * running.
 */
export type Answer =
  | { readonly kind: "unseen" | "started" | "lost" | "expired" }
  | { readonly kind: "piece"; readonly text: string; readonly total: number };

export function packInput(script: string): string {
  return gzip(script).toString("base64");
}

export function unpackResult(packed: string): ScriptResult {
  const text = gunzip(Buffer.from(packed, "base64"), MAX_STREAM_BYTES).toString();
  const [code = "", stderr = "", ...stdout] = text.split("\n");
  return { exitCode: Number(code), stdout: stdout.join("\n"), stderr: Buffer.from(stderr, "base64").toString() };
}

/** One command of a run. With `input` it starts the run. It returns the run's result from `offset` on. */
export class Command {
  private readonly nonce: string = randomBytes(8).toString("hex");
  private readonly pad: string = randomBytes((PIECE_CHARACTERS * 3) / 4).toString("base64");
  readonly script: string;
  readonly protectedParameters: RunCommandInputParameter[];

  constructor(runId: string, input: string, offset: number) {
    const expiry = Math.floor(Date.now() / 1000) + VALID_SECONDS;
    this.script = `#!/bin/bash\nset -- ${runId} ${this.nonce} ${offset} ${expiry}\n${RUN_COMMAND}`;
    const parts = input.match(new RegExp(`.{1,${PARAMETER_CHARACTERS}}`, "g")) ?? [];
    this.protectedParameters = [
      { name: "AKS_BOOTSTRAP_PAD", value: this.pad },
      // The node joins them in the order of their names.
      ...parts.map((value, index) => ({ name: `AKS_BOOTSTRAP_INPUT_${String(index).padStart(3, "0")}`, value })),
    ];
  }

  read(output: string): Answer {
    const start = `#aks-bootstrap-command ${this.nonce} `;
    const whole = output.split("\n").slice(0, -1);
    const [word, total, text = ""] =
      whole
        .findLast((line) => line.startsWith(start))
        ?.split(" ")
        .slice(2) ?? [];
    if (word === "result") return { kind: "piece", text: this.decipher(text), total: Number(total) };
    return { kind: word === "started" || word === "lost" || word === "expired" ? word : "unseen" };
  }

  private decipher(text: string): string {
    return text.replace(/./g, (digit, at: number) =>
      DIGITS.charAt((DIGITS.indexOf(digit) - DIGITS.indexOf(this.pad.charAt(at)) + DIGITS.length) % DIGITS.length),
    );
  }
}
