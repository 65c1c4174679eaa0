export interface ScriptResult {
  /** Absent when the script was killed or the connection was lost. */
  readonly exitCode: number | undefined;
  readonly stdout: string;
  readonly stderr: string;
}

export interface RunOptions {
  /** Whether the script may end by rebooting the node, so that no result ever comes. */
  readonly mayReboot?: boolean;
}

/** A way to feed scripts to bash on a node. */
export interface Transport {
  /** The folder that stands for `/`, if any. */
  readonly root: string | undefined;
  run(script: string, options?: RunOptions): Promise<ScriptResult>;
  close(): void;
}

/** A node that can be reached again, after a reboot or to see that a change has not locked us out. */
export interface Machine {
  /** The latest connection. */
  readonly transport: Transport;
  /** Closes that one, and tries once to open another. */
  reconnect(): Promise<void>;
  /** Wipes the machine, so that it boots afresh from its pool's model. */
  replace?(): Promise<void>;
}
