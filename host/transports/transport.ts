export interface ScriptResult {
  /** Absent when the script was killed or the connection was lost. */
  readonly exitCode: number | undefined;
  readonly stdout: string;
  readonly stderr: string;
}

/** A way to feed scripts to bash on a node. */
export interface Transport {
  /** The folder that stands for `/`, if any. */
  readonly root: string | undefined;
  run(script: string): Promise<ScriptResult>;
  close(): void;
}
