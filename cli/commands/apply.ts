import { existsSync } from "node:fs";
import { Channel } from "../../core/hotfix/channel";
import { loadHotfix } from "../../core/hotfix/load";
import { offerAll } from "../../core/hotfix/select";
import { applierInput } from "../../core/plan/invocation";
import { switchedOn } from "../../core/plan/plan";
import type { Plan } from "../../core/plan/plan";
import { directPlan } from "../../core/compile/compile";
import { describeFailure, EXIT, formatLine, parseReport } from "../../core/plan/report";
import type { Report } from "../../core/plan/report";
import { encodePlan } from "../../core/plan/stream";
import { refuse } from "../../core/basics/problems";
import { withSpecFile } from "../../core/compile/load";
import { localTransport } from "../../host/transports/local";
import { JSON_FLAG, print, printJson, tell, warn } from "../command";
import type { Arguments, Command, Flag } from "../command";
import { imageVersionFlag } from "../image-version";

const FLAGS: Readonly<Record<string, Flag>> = {
  root: { value: "DIR", required: true, help: "the folder that stands for /" },
  "dry-run": { help: "report what would happen, and write nothing" },
  json: JSON_FLAG,
};

/** An image version that no hotfix fits, so that only the root's own word can choose one. */
const NO_IMAGE = "unknown";

async function runApplier(plan: Plan, args: Arguments): Promise<Report> {
  const mode = args.has("dry-run") ? "dry-run" : "apply";
  const transport = localTransport(args.required("root"), mode);
  const { exitCode, stdout, stderr } = await transport.run(applierInput(mode, transport.root, encodePlan(plan)));
  transport.close();
  const report = parseReport(stdout);
  if (report) return report;
  if (exitCode === EXIT.refused) refuse(stderr.trim());
  const subject = `The applier was cut short; run the command again to recover. ${stderr}`.trim();
  return { exitCode: EXIT.mixed, lines: [{ action: "message", subject, reason: "" }], checkOutput: "" };
}

function show(report: Report, args: Arguments): number {
  const { exitCode, lines } = report;
  if (args.has("json")) printJson({ exitCode, dryRun: args.has("dry-run"), results: lines });
  else if (exitCode === EXIT.ok) for (const line of lines) print(formatLine(line));
  if (exitCode !== EXIT.ok) tell(describeFailure(report));
  else if (args.has("dry-run")) tell("This was a dry run: nothing was written.");
  return exitCode;
}

export const apply: Command = {
  name: "apply",
  summary: "Apply a spec to a folder, as in an image build. Starts no service.",
  operands: ["SPEC"],
  flags: FLAGS,
  example: "aks-bootstrap apply node.yaml --root /mnt/image --dry-run",
  async run(args) {
    const plan = withSpecFile(args.operand(0), (nodePlan) => {
      warn(nodePlan.warnings);
      return directPlan(nodePlan);
    });
    return show(await runApplier(plan, args), args);
  },
};

export const hotfixApply: Command = {
  name: "hotfix apply",
  summary: "Apply a payload, package or channel to a folder, by the folder's own os-release.",
  operands: ["PATH"],
  flags: {
    ...FLAGS,
    "image-version": { value: "V", help: "the image's version, unless the root tells its own" },
    "custom-image": { help: "leave alone what a custom image keeps for itself" },
  },
  example: "aks-bootstrap hotfix apply channel --root /mnt/image --image-version 202608.14.0",
  async run(args) {
    const given = args.optional("image-version");
    if (given) imageVersionFlag(given);
    const source = loadHotfix(args.operand(0));
    const sections = offerAll(source);
    if (sections.length === 0) {
      const inactive = { action: "skipped", subject: "hotfix", reason: "none is active" };
      return show({ exitCode: EXIT.ok, lines: [inactive], checkOutput: "" }, args);
    }
    if (!existsSync(args.required("root"))) refuse(`--root ${args.required("root")} does not exist`);

    const image = given ?? (source instanceof Channel ? NO_IMAGE : undefined);
    const settings = { image, custom: switchedOn(args.has("custom-image")) };
    const report = await runApplier({ settings, files: [], sections }, args);
    if (image === NO_IMAGE && report.lines.some(({ reason }) => reason.includes(`image ${NO_IMAGE}`))) {
      refuse("the root does not tell its image's version, which a channel needs; pass --image-version");
    }
    return show(report, args);
  },
};
