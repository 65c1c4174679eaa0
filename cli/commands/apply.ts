import { existsSync } from "node:fs";
import type { Command } from "@commander-js/extra-typings";
import { messageOf, refuse } from "../../core/basics/problems";
import { imagePlan } from "../../core/compile/delivery";
import { findFirstBootOnly } from "../../core/compile/first-boot";
import { withSpecFile } from "../../core/compile/load";
import { Channel } from "../../core/hotfix/channel";
import { loadHotfix, offerAll } from "../../core/hotfix/select";
import { EMPTY_PLAN } from "../../core/plan/plan";
import type { Plan } from "../../core/plan/plan";
import { EXIT, hasCode } from "../../core/plan/report";
import type { Report, ReportLine } from "../../core/plan/report";
import { describeFailure, formatLine } from "../../core/preview/report";
import { apply, inspect } from "../../machines/applier";
import { UnsettledError } from "../../machines/errors";
import { localTransport } from "../../machines/folder";
import { example, flag, imageVersionFlag, JSON_HELP, print, printJson, tell, warn } from "../command";

interface Flags {
  readonly root: string;
  readonly dryRun?: boolean;
  readonly json?: boolean;
}

/** An image version that no hotfix fits, so that only the version that the root reports can choose one. */
const NO_IMAGE = "unknown";

function reportOf(exitCode: number, line: ReportLine): Report {
  return { exitCode, lines: [line], scriptOutput: "" };
}

async function runPlan(plan: Plan, { root, dryRun }: Flags): Promise<Report> {
  const transport = localTransport(root, dryRun ? "dry-run" : "apply");
  try {
    return await (dryRun ? inspect : apply)(transport, plan);
  } catch (error) {
    if (!(error instanceof UnsettledError)) throw error;
    return reportOf(EXIT.mixed, { action: "message", subject: messageOf(error), reason: "" });
  } finally {
    transport.close();
  }
}

function show(report: Report, { json, dryRun = false }: Flags): void {
  const { exitCode, lines } = report;
  const results = lines.map(({ action, subject, reason }) => ({ action, subject, reason }));
  if (json) printJson({ exitCode, dryRun, results });
  else if (exitCode === EXIT.ok) for (const line of lines) print(formatLine(line));
  if (exitCode !== EXIT.ok) tell(describeFailure(report));
  else if (dryRun) tell("This was a dry run: nothing was written.");
  process.exitCode = exitCode;
}

function applyCommand(parent: Command, argument: `<${string}>`): Command<[string], Readonly<Flags>> {
  return parent
    .command(`apply ${argument}`)
    .addOption(flag("--root <DIR>", "the folder that stands for /").makeOptionMandatory())
    .option("--dry-run", "report what would happen, and write nothing")
    .option("--json", JSON_HELP);
}

export function addApply(parent: Command): void {
  applyCommand(parent, "<SPEC>")
    .description("Apply a spec to a folder, as in an image build. Starts no service.")
    .addHelpText("after", example("aks-bootstrap apply node.yaml --root /mnt/image --dry-run"))
    .action(async (file, flags) => {
      const plan = withSpecFile(file, (compiled) => {
        warn([...compiled.warnings, ...findFirstBootOnly(compiled)]);
        return imagePlan(compiled);
      });
      show(await runPlan(plan, flags), flags);
    });
}

export function addHotfixApply(parent: Command): void {
  applyCommand(parent, "<PATH>")
    .description("Apply a payload, package or channel to a folder, by the folder's own os-release.")
    .addHelpText("after", example("aks-bootstrap hotfix apply channel --root /mnt/image --image-version 202608.14.0"))
    .addOption(flag("--image-version <V>", "the image's version, unless the root reports its own"))
    .option("--custom-image", "skip the files that a custom image has its own versions of")
    .action(async (path, flags) => {
      if (flags.imageVersion) imageVersionFlag(flags.imageVersion);
      const source = loadHotfix(path);
      const sections = offerAll(source);
      if (sections.length === 0)
        return show(reportOf(EXIT.ok, { action: "skipped", subject: "hotfix", reason: "none is active" }), flags);
      if (!existsSync(flags.root)) refuse(`--root ${flags.root} does not exist`);

      const imageVersion = flags.imageVersion ?? (source instanceof Channel ? NO_IMAGE : undefined);
      const hotfix = { imageVersion, customImage: flags.customImage ?? false, required: false };
      const report = await runPlan({ ...EMPTY_PLAN, hotfix, sections }, flags);
      if (imageVersion === NO_IMAGE && hasCode(report, "image-unknown"))
        refuse("the root folder does not record its image's version, which a channel needs; pass --image-version");
      show(report, flags);
    });
}
