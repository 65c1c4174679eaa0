import type { Command } from "../command";
import { apply, hotfixApply } from "./apply";
import { hotfixBuild, hotfixRetire } from "./channel";
import { diff } from "./diff";
import { init, manifests } from "./init";
import { inspect } from "./inspect";
import { render, validate } from "./render";

export const COMMANDS: readonly Command[] = [
  init,
  manifests,
  validate,
  render,
  inspect,
  diff,
  apply,
  hotfixApply,
  hotfixBuild,
  hotfixRetire,
];
