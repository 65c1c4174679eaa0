// A plan as people read it.
import { isText, sha256 } from "../basics/bytes";
import { showMarks } from "../basics/marks";
import { MASK } from "../basics/token";
import { mergeActions, withoutPrelude } from "../plan/actions";
import { deltaAsText, requiredServicesOf, unitsOf } from "../plan/plan";
import type { Action, Plan, Section, StreamFile } from "../plan/plan";
import type { Masker } from "./secrets";

export function showBinary(content: Buffer): string {
  return `[binary, ${content.length} bytes, sha256 ${sha256(content)}]`;
}

export function showContent(file: StreamFile, mask: Masker): string {
  if (file.kind === "secret-file") return MASK;
  if ("steps" in file) return mask(deltaAsText(file));
  if (!isText(file.content)) return showBinary(file.content);
  return mask(showMarks(file.content.toString()));
}

export function showSection({ distros, base, patch, digest, files }: Section): string {
  const version = patch ? `${base ?? ""}.${patch}` : base && `for image ${base}`;
  const delivery = files.some((file) => file.before) ? "delta" : "inline";
  return [version, `on ${distros.join(", ")}`, digest ? `by url, sha256 ${digest}` : delivery]
    .filter(Boolean)
    .join("; ");
}

export function showMode({ mode, owner }: Pick<StreamFile, "mode" | "owner">): string {
  return owner ? `${mode} ${owner}` : mode;
}

function showAction({ kind, subject, script = "", paths = [] }: Action): string {
  const words = {
    drain: "drain",
    setup: subject,
    run: `run ${JSON.stringify(withoutPrelude(script))}`,
    restart: `restart ${subject}`,
    "try-restart": `restart ${subject} if it runs`,
    reload: `reload ${subject}`,
    reboot: "reboot",
  };
  return `${paths.join(", ") || "any file"}: ${words[kind]}\n`;
}

/** Leaves out what is not set. */
export function showValues(
  values: Readonly<Record<string, string | number | boolean | undefined>>,
  mask: Masker,
): Record<string, string> {
  return Object.fromEntries(
    Object.entries(values).flatMap(([name, value]) => (value ? [[name, mask(showMarks(String(value)))]] : [])),
  );
}

/** All that a plan says besides its files, under the names that the user gave it by. */
export function showSettings(plan: Plan, mask: Masker): Record<string, string> {
  const { hotfix, healthCheck } = plan;
  const download = hotfix?.download;
  const actions = mergeActions(plan.actions);
  const isRestartOfAll = ({ kind, paths }: Action): boolean => kind === "restart" && !paths;
  const shown = {
    imageVersion: hotfix?.imageVersion,
    customImage: hotfix?.customImage,
    hotfix: plan.sections.map(showSection).join("\n"),
    "hotfix.required": hotfix?.required,
    "hotfix.url": download && download.url + (download.query ?? ""),
    "hotfix.proxy": download?.proxy,
    "hotfix.follow": download?.follow,
    "hotfix.timeoutSeconds": download?.timeoutSeconds,
    noProxy: download?.noProxy.join(" "),
    additionalRequiredServices: requiredServicesOf(plan).join(" "),
    enabled: [...unitsOf(plan, "enable"), ...unitsOf(plan, "enable-in-background")].join(" "),
    disabled: unitsOf(plan, "disable").join(" "),
    masked: unitsOf(plan, "mask").join(" "),
    unmasked: unitsOf(plan, "unmask").join(" "),
    restart: actions
      .filter(isRestartOfAll)
      .map(({ subject }) => subject)
      .join(" "),
    // A script is masked while it is still plain text.
    onChange: actions
      .filter((action) => !isRestartOfAll(action))
      .map((action) => showAction({ ...action, script: mask(action.script ?? "") }))
      .join(""),
    controller: plan.controller?.unit,
    "healthCheck.command": healthCheck?.command,
    "healthCheck.timeoutSeconds": healthCheck?.timeoutSeconds,
  };
  return showValues(shown, mask);
}
