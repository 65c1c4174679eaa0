// What a test can ask of a Pulumi program, whether the engine runs it or not.
import assert from "node:assert/strict";
import { read, scratch, write } from "./files";

export const UP = ["up", "--yes", "--skip-preview", "--diff"];
export const DESTROY = ["destroy", "--yes", "--skip-preview"];

export abstract class Project {
  /** Everything that has been printed so far. */
  transcript = "";
  readonly home = scratch({ "azure.json": '{"calls": [], "scaleSets": {}}' });

  /** Takes the arguments of the `pulumi` command. */
  abstract run(...args: string[]): Promise<{ code: number | null; stdout: string; output: string }>;

  async must(...args: string[]) {
    const { code, stdout, output } = await this.run(...args);
    assert.equal(code, 0, output);
    return args[0] === "stack" ? stdout : output;
  }

  async fails(message: RegExp, ...args: string[]) {
    const { code, output } = await this.run(...(args.length > 0 ? args : UP));
    assert.notEqual(code, 0, output);
    assert.match(output, message);
    return output;
  }

  up = (...flags: string[]) => this.must(...UP, ...flags);
  preview = () => this.must("preview", "--diff");
  assertNoChange = () => this.must("preview", "--diff", "--expect-no-changes");
  refresh = () => this.must("refresh", "--yes", "--skip-preview", "--diff");
  destroy = () => this.must(...DESTROY);

  get azure() {
    return JSON.parse(read(this.home, "azure.json"));
  }

  editAzure(edit) {
    const azure = this.azure;
    edit(azure);
    write(this.home, { "azure.json": JSON.stringify(azure) });
  }
}
