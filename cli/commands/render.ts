import { customDataOf, packCustomData } from "../../core/custom-data/render";
import { leftToPool } from "../../core/compile/compile";
import type { NodePlan } from "../../core/compile/compile";
import { EXIT } from "../../core/plan/report";
import { formatField, SpecError } from "../../core/basics/problems";
import type { Problem } from "../../core/basics/problems";
import { withSpecFile } from "../../core/compile/load";
import { maskTokens } from "../../core/basics/token";
import { JSON_FLAG, print, printJson, warn } from "../command";
import type { Command } from "../command";

/** A spec for `FlexNode` may be of any size, so that is left to `--no-custom-data`. */
function check(file: string, asCustomData: boolean): readonly Problem[] {
  return withSpecFile(file, (plan: NodePlan) => {
    if (asCustomData) packCustomData(plan);
    else plan.hotfix.everyDistro();
    return [...plan.warnings, ...leftToPool(plan)];
  });
}

function asJson(problems: readonly Problem[]): unknown[] {
  return problems.map(({ path, line, message }) => ({
    field: maskTokens(formatField(path)),
    line,
    message: maskTokens(message),
  }));
}

export const validate: Command = {
  name: "validate",
  summary: "Report every problem in a spec, with its field and line.",
  operands: ["SPEC"],
  flags: {
    "no-custom-data": { help: "the spec is for FlexNode or apply, so its size is no problem" },
    json: JSON_FLAG,
  },
  example: "aks-bootstrap validate node.yaml",
  run(args) {
    const run = (): readonly Problem[] => check(args.operand(0), !args.has("no-custom-data"));
    if (!args.has("json")) {
      warn(run());
      print(`${args.operand(0)} is valid`);
      return EXIT.ok;
    }
    try {
      printJson({ valid: true, problems: [], warnings: asJson(run()) });
      return EXIT.ok;
    } catch (error) {
      if (!(error instanceof SpecError)) throw error;
      printJson({ valid: false, problems: asJson(error.problems), warnings: [] });
      return EXIT.refused;
    }
  },
};

export const render: Command = {
  name: "render",
  summary: "Print the custom data, as base64. It holds the token.",
  operands: ["SPEC"],
  flags: {},
  example: "aks-bootstrap render node.yaml > custom-data.b64",
  run: (args) =>
    withSpecFile(args.operand(0), (plan) => {
      warn(plan.warnings);
      print(customDataOf(plan));
      return EXIT.ok;
    }),
};
