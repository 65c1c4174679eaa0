// The actions that an `onChange` asks for.
import { problemIf } from "../basics/problems";
import type { FieldPath } from "../basics/problems";
import { withPrelude } from "../plan/actions";
import type { Action } from "../plan/plan";
import type { OnChange } from "../spec/on-change";
import type { Spec } from "../spec/schema";
import type { Contribution } from "./contributor";

/** What has the `onChange`: a file or a unit, with its files. */
export interface Watched {
  readonly name: string;
  readonly field: FieldPath;
  readonly paths: readonly string[];
}

export function contributeOnChange(
  onChange: OnChange,
  { name, field, paths }: Watched,
  { units = [] }: Spec,
): Contribution {
  const { run, restart = [], reload = [], reboot, drain = reboot } = onChange;
  const actions: Action[] = [];
  if (drain) actions.push({ kind: "drain", subject: "drain" });
  if (run !== undefined) actions.push({ kind: "run", subject: `onChange.run of ${name}`, script: withPrelude(run) });
  for (const subject of restart) actions.push({ kind: "restart", subject });
  for (const subject of reload) actions.push({ kind: "reload", subject });
  if (reboot) actions.push({ kind: "reboot", subject: "reboot" });
  const at = (...steps: FieldPath): FieldPath => [...field, "onChange", ...steps];
  const isOff = (unit: string): boolean =>
    units.some((each) => each.name === unit && (each.masked === true || each.enabled === false));
  return {
    actions: paths.length > 0 ? actions.map((action) => ({ ...action, paths })) : [],
    problems: [
      ...problemIf(reboot && !drain, at("drain"), "cannot be false with reboot, which needs a drain; leave it out"),
      ...problemIf(actions.length > 0 && paths.length === 0, at(), "has no effect without content or dropIns"),
      ...restart.flatMap((unit, index) =>
        problemIf(isOff(unit), at("restart", index), "would start a unit that this spec masks or disables"),
      ),
    ],
  };
}
