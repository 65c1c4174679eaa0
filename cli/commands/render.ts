import type { Command } from "@commander-js/extra-typings";
import { asWarnings } from "../../core/basics/notices";
import type { Notice } from "../../core/basics/notices";
import { formatField, SpecError } from "../../core/basics/problems";
import type { Problem } from "../../core/basics/problems";
import { maskText } from "../../core/basics/secret-text";
import { leftToPool } from "../../core/compile/delivery";
import { checkFirstBoot } from "../../core/compile/first-boot";
import { withSpecFile } from "../../core/compile/load";
import { customDataOf, packCustomData } from "../../core/custom-data/render";
import { EXIT } from "../../core/plan/report";
import { example, JSON_HELP, print, printJson, warn } from "../command";

/** A spec for a `FlexNode` may exceed the size limit of custom data, so `--no-custom-data` skips that check. */
function check(file: string, asCustomData: boolean): Notice[] {
  return withSpecFile(file, (compiled) => {
    if (asCustomData) packCustomData(compiled);
    else compiled.hotfix.everyDistro();
    // The spec may yet be for a running host, so what a first boot would refuse only warns here.
    const { problems, warnings } = checkFirstBoot(compiled);
    const atFirstBoot = asCustomData ? [...asWarnings("fails-first-boot", problems), ...warnings] : [];
    return [...compiled.warnings, ...atFirstBoot, ...asWarnings("needs-pool", leftToPool(compiled))];
  });
}

/** A problem in a file that `spec` extends names that file. */
function asJson({ path, file, line, message }: Problem, spec: string): object {
  return {
    field: maskText(formatField(path)),
    ...(file !== undefined && file !== spec && { file }),
    line,
    message: maskText(message),
  };
}

export function addValidate(parent: Command): void {
  parent
    .command("validate <SPEC>")
    .description("Report every problem in a spec, with its field and line.")
    .addHelpText("after", example("aks-bootstrap validate node.yaml"))
    .option("--no-custom-data", "the spec is for FlexNode or apply, so Azure's size limit does not apply")
    .option("--json", JSON_HELP)
    .action((file, { customData, json }) => {
      if (!json) {
        warn(check(file, customData));
        return print(`${file} is valid`);
      }
      try {
        const warnings = check(file, customData).map((each) => ({ code: each.code, ...asJson(each, file) }));
        printJson({ valid: true, problems: [], warnings });
      } catch (error) {
        if (!(error instanceof SpecError)) throw error;
        printJson({ valid: false, problems: error.problems.map((each) => asJson(each, file)), warnings: [] });
        process.exitCode = EXIT.refused;
      }
    });
}

export function addRender(parent: Command): void {
  parent
    .command("render <SPEC>")
    .description("Print the custom data, as base64. It holds the token.")
    .addHelpText("after", example("aks-bootstrap render node.yaml > custom-data.b64"))
    .action((file) =>
      withSpecFile(file, (compiled) => {
        warn([...compiled.warnings, ...checkFirstBoot(compiled).warnings]);
        print(customDataOf(compiled));
      }),
    );
}
