import type { CommandUnknownOpts } from "@commander-js/extra-typings";
import { customDataOf, packCustomData } from "../../core/custom-data/render";
import { leftToPool } from "../../core/compile/delivery";
import { checkFirstBoot } from "../../core/compile/first-boot";
import { EXIT } from "../../core/plan/report";
import { formatField, SpecError } from "../../core/basics/problems";
import type { Problem } from "../../core/basics/problems";
import { withSpecFile } from "../../core/compile/load";
import { maskText } from "../../core/basics/secret-text";
import { command, JSON_HELP } from "../command";
import { print, printJson, warn } from "../output";

/** A spec for a `FlexNode` may exceed the size limit of custom data, so `--no-custom-data` skips that check. */
function check(file: string, asCustomData: boolean): readonly Problem[] {
  return withSpecFile(file, (compiled) => {
    if (asCustomData) packCustomData(compiled);
    else compiled.hotfix.everyDistro();
    // The spec may yet be for a running host, so what a first boot would refuse only warns here.
    const { problems, warnings } = checkFirstBoot(compiled);
    return [...compiled.warnings, ...(asCustomData ? [...problems, ...warnings] : []), ...leftToPool(compiled)];
  });
}

/** A problem in a file that `spec` extends names that file. */
function asJson(problems: readonly Problem[], spec: string): unknown[] {
  return problems.map(({ path, file, line, message }) => ({
    field: maskText(formatField(path)),
    ...(file !== undefined && file !== spec && { file }),
    line,
    message: maskText(message),
  }));
}

export function validateCommand(): CommandUnknownOpts {
  return command(
    "validate",
    "Report every problem in a spec, with its field and line.",
    "aks-bootstrap validate node.yaml",
  )
    .argument("<SPEC>")
    .option("--no-custom-data", "the spec is for FlexNode or apply, so Azure's size limit does not apply")
    .option("--json", JSON_HELP)
    .action((file, { customData, json }) => {
      if (!json) {
        warn(check(file, customData));
        return print(`${file} is valid`);
      }
      try {
        printJson({ valid: true, problems: [], warnings: asJson(check(file, customData), file) });
      } catch (error) {
        if (!(error instanceof SpecError)) throw error;
        printJson({ valid: false, problems: asJson(error.problems, file), warnings: [] });
        process.exitCode = EXIT.refused;
      }
    });
}

export function renderCommand(): CommandUnknownOpts {
  return command(
    "render",
    "Print the custom data, as base64. It holds the token.",
    "aks-bootstrap render node.yaml > custom-data.b64",
  )
    .argument("<SPEC>")
    .action((file) =>
      withSpecFile(file, (compiled) => {
        warn([...compiled.warnings, ...checkFirstBoot(compiled).warnings]);
        print(customDataOf(compiled));
      }),
    );
}
