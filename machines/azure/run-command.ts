// Azure's managed Run Command, as a transport.
import { randomBytes } from "node:crypto";
import { deadlineIn, poll } from "../../core/basics/poll";
import { messageOf } from "../../core/basics/problems";
import { NotStartedError, OutOfReachError } from "../errors";
import type { Machine, RunOptions, ScriptResult, Transport } from "../machine";
import { Command, packInput, unpackResult } from "./command-format";
import type { Answer } from "./command-format";
import type { Instance } from "./instance";
import type { ScaleSet } from "./scale-set";

/** A command that a reboot has cut off is never reported, so it is not waited for long. */
const REBOOT_SECONDS = 120;
/** The instance view may lag behind the operation. */
const VIEW_SECONDS = 60;
const VIEW_PAUSE_MS = 5000;
const UNFINISHED: readonly unknown[] = ["Pending", "Running"];

function lost(reason: string): ScriptResult {
  return { exitCode: undefined, stdout: "", stderr: reason };
}

/** There is no connection to keep or reopen, so one object is both the transport and the machine. */
export class RunCommand implements Transport, Machine {
  readonly root: undefined = undefined;
  readonly transport: Transport = this;
  private isOnInstance: boolean = false;

  /** `seconds` limits the wait for a run's result. The run itself continues after that. */
  constructor(
    private readonly scaleSet: ScaleSet,
    private readonly instance: Instance,
    private readonly seconds: number,
  ) {}

  async run(script: string, { mayReboot }: RunOptions = {}): Promise<ScriptResult> {
    const deadline = deadlineIn(mayReboot ? Math.min(REBOOT_SECONDS, this.seconds / 4) : this.seconds);
    const runId = randomBytes(8).toString("hex");
    const input = packInput(script);
    let packed = "";
    while (Date.now() < deadline) {
      let answer: Answer;
      try {
        // After a kill it is not known whether the run has started, and the node starts it only once.
        answer = await this.ask(new Command(runId, packed ? "" : input, packed.length), deadline);
      } catch (error) {
        if (error instanceof OutOfReachError) throw error;
        return lost(messageOf(error));
      }
      if (answer.kind === "expired")
        throw new NotStartedError("The instance rejected the command as expired. Check its clock, and this machine's.");
      if (answer.kind === "lost" || (answer.kind === "started" && mayReboot)) return lost("the run was cut off");
      if (answer.kind !== "piece") continue;
      packed += answer.text;
      if (packed.length >= answer.total) return unpackResult(packed);
    }
    return lost("the instance did not answer in time");
  }

  private async ask(command: Command, deadline: number): Promise<Answer> {
    const { scaleSet, instance } = this;
    const { script, protectedParameters } = command;
    const body = { source: { script }, protectedParameters, timeoutInSeconds: this.seconds };
    this.isOnInstance = true;
    let message = "";
    const look = async (): Promise<Answer | undefined> => {
      const { output = "", executionState, executionMessage = "" } = await scaleSet.viewCommand(instance);
      const answer = command.read(output);
      message = executionMessage;
      const isOpen = answer.kind === "unseen" || (answer.kind === "started" && UNFINISHED.includes(executionState));
      return isOpen ? undefined : answer;
    };
    await scaleSet.putCommand(instance, body, Math.max(1, (deadline - Date.now()) / 1000));
    const answer = await poll(deadlineIn(VIEW_SECONDS), look, () => VIEW_PAUSE_MS);
    if (!answer) throw new Error(`Azure has shown no result of the command. Its last message was: ${message}`);
    return answer;
  }

  /** Takes the command off the instance, where it would run again after a reimage. */
  async removeCommand(): Promise<void> {
    if (this.isOnInstance) await this.scaleSet.deleteCommand(this.instance);
    this.isOnInstance = false;
  }

  async replace(): Promise<void> {
    await this.scaleSet.upgrade(this.instance);
    await this.scaleSet.reimage(this.instance);
  }

  reconnect(): Promise<void> {
    return Promise.resolve();
  }

  close(): void {
    // There is no connection to close.
  }
}
