// Holds the impact against what the applier really does. IMPACT_SEED and IMPACT_STEPS choose another walk.
import assert from "node:assert/strict";
import { basename } from "node:path";
import { isMarked, UNKNOWN } from "../../core/basics/marks";
import { mapTree } from "../../core/basics/tree";
import { compileWithSecrets } from "../../core/compile/masked";
import { diskSources } from "../../core/compile/sources";
import { hostState } from "../../core/node/from-spec";
import { EMPTY_NODE, withRemnants } from "../../core/node/state";
import { hasCode } from "../../core/plan/report";
import { formatImpact, impactOf } from "../../core/preview/impact";
import { policySchema } from "../../core/rollout/policy";
import { templateOf } from "../../core/spec/units";
import { apply, continueHeld } from "../../machines/applier";
import { requireSuccess } from "../../machines/outcome";
import { planFor } from "../../rollout/steps";
import { withHold } from "../../rollout/target";
import { link } from "../support/files";
import { ownedBy } from "../support/node";
import { UNITS } from "./applier";
import { Guest, NO_CLOUD_INIT } from "./guest";
import * as random from "./random-specs";

const [SEED, STEPS] = [Number(process.env.IMPACT_SEED ?? 18), Number(process.env.IMPACT_STEPS ?? 60)];

/** One thing that has happened. For a `link`, `units` are those that it belongs to. */
interface Deed {
  kind: string;
  subject: string;
  units?: string[];
}

/** The guest's files, units and sysctls once systemd has no job left, and the trace since the last look. */
async function look(guest: Guest) {
  const shown = await guest.sh(`while [[ $(systemctl list-jobs --no-legend) ]]; do sleep 0.1; done
    find /etc /opt /usr/{,local/}lib/systemd /var/lib/kubelet ! -type d ! -name 'aks-bootstrap-recover.*' \\
      -printf '%p %l %m %U:%G %T@\\n' 2>/dev/null || true; echo ==
    systemctl show -p Id,ActiveState,InvocationID kubelet.service ${random.RUNNABLE.join(" ")}; echo ==
    cat ${random.SYSCTLS.map((key) => `/proc/sys/${key.replaceAll(".", "/")}`).join(" ")}; echo ==
    touch ${random.TRACE}; cat ${random.TRACE}; rm ${random.TRACE}`);
  const [files, units, sysctls, trace] = shown.split(/^==$/m).map((part) => part.trim());
  const invocations = units.split("\n\n").map((unit) => {
    const { Id, ActiveState, InvocationID } = Object.fromEntries(unit.split("\n").map((line) => line.split("=")));
    return [Id, ActiveState === "active" ? InvocationID : undefined] as const;
  });
  return { files: new Set(files.split("\n")), running: new Map(invocations), sysctls, trace };
}

type Look = Awaited<ReturnType<typeof look>>;

function deedsBetween(was: Look, is: Look): Deed[] {
  const entries = [...was.files, ...is.files].filter((entry) => !was.files.has(entry) || !is.files.has(entry));
  return [
    ...entries.map((entry) => {
      const [subject, target] = entry.split(" ");
      return target
        ? { kind: "link", subject, units: [basename(subject), basename(target)] }
        : { kind: "change", subject };
    }),
    ...[...is.running].flatMap(([subject, now]) => {
      const earlier = was.running.get(subject);
      return now === earlier ? [] : { kind: now && earlier ? "restart" : now ? "start" : "stop", subject };
    }),
    ...(was.sysctls === is.sysctls ? [] : [{ kind: "setup", subject: "apply sysctls" }]),
    ...Array.from(is.trace.matchAll(/^(\w+) (.*)$/gm), ([, kind, subject]) => ({ kind, subject })),
  ];
}

/** Applies the rollout's plan, held and then confirmed. Returns the actions that it reports, and makes no reboot. */
async function update(guest: Guest, previous, wanted): Promise<Deed[]> {
  const run = (script: string) => guest.run(script).then((result) => ({ ...result, exitCode: result.code }));
  const transport = { root: undefined, run, close() {} };
  const plan = withHold(planFor({ policy: policySchema.parse({}) }, { ...ownedBy("me"), previous, wanted }), 600);
  const report = requireSuccess(await apply(transport, plan), []);
  if (hasCode(report, "held")) requireSuccess(await continueHeld(transport, "confirm", plan), []);
  return report.lines
    .filter(({ action }) => action === "action")
    .map(({ subject, reason }) => ({ kind: reason === "queue" ? "start" : reason, subject }));
}

/** Whether someone who has read of `effect` expects `deed`. */
function covers(effect, { kind, subject, units = [] }: Deed) {
  if (kind === "drain" || kind === "reboot") return effect.kind === kind;
  if (effect.kind === "unknown") return true;
  const tells = (...kinds: string[]) =>
    kinds.includes(effect.kind) && (effect.subject === subject || isMarked(effect.subject));
  const isHotfix = effect.kind === "hotfix" || effect.kind === "remove-hotfix";
  switch (kind) {
    case "change":
      return tells("change") || (isHotfix && random.HOTFIXED.includes(subject));
    case "link": {
      // A link follows the state and the file of its unit, and of one that names it in Also=.
      const causes = [...units, ...Object.keys(random.ALSO).filter((name) => units.includes(random.ALSO[name]))];
      const named = isHotfix ? random.HOTFIXED : [effect.subject];
      const decidesLinks = isHotfix || ["change", "start", "stop", "unmask", "restore"].includes(effect.kind);
      return (
        decidesLinks &&
        named.some((each) => causes.flatMap((unit) => [unit, templateOf(unit)]).includes(basename(each)))
      );
    }
    case "start":
      return tells("start", "restart", "restore");
    case "stop":
      return tells("stop", "restore") || (effect.kind === "stop" && effect.subject === templateOf(subject));
    case "restart":
      return (
        tells("restart") ||
        (effect.kind === "restart" && random.SERVICE_OF[effect.subject.replace("'s service", "")] === subject)
      );
    default:
      return tells(kind);
  }
}

/** `unknowns` picks the spec's text values that the preview does not know. */
function stateOf({ spec, hasCluster, restart }, unknowns: number[] = []) {
  const texts: string[] = [];
  mapTree(spec, (value, path) => (typeof value === "string" && texts.push(path.join()), value));
  const hidden = unknowns.map((number) => texts[number % texts.length]);
  const value = mapTree(spec, (each, path) => (hidden.includes(path.join()) ? UNKNOWN : each));
  const compiled = compileWithSecrets([{ value, secretPaths: [] }], diskSources());
  return compiled && hostState(compiled.actual, hasCluster, restart);
}

/** Two owners may be one account, which only the node can tell. */
const changesAnOwner = (before, after) =>
  after.files.some(({ path, owner }) => before.files.some((old) => old.path === path && old.owner !== owner));

describe("the impact of random changes", () => {
  afterEach(Guest.stopAll);

  it("has all that the applier does, and no drain or reboot that it does not call for", async () => {
    const guest = new Guest({ ...NO_CLOUD_INIT, ...random.IMAGE }).withNetworkSysctls();
    link(guest.root, { [`${UNITS}/${random.MASKED_IN_IMAGE}`]: "/dev/null" });
    await guest.enable(...random.ENABLED_IN_IMAGE).boot();
    let [earlier, current, seen] = [EMPTY_NODE, EMPTY_NODE, await look(guest)];
    const [faults, reached] = [new Set<string>(), new Set<string>()];

    for (const [step, { host, unknowns, attempted, gotThrough }] of random.walk(SEED, STEPS).entries()) {
      const [wanted, { hasCluster }] = [stateOf(host)!, host];
      const remnants = attempted
        ? withRemnants(stateOf(attempted)!, current)
        : gotThrough && withRemnants(current, earlier);
      const [previous, isUnsure] = [remnants || current, remnants !== false];
      const reported = await update(guest, previous, wanted);
      const now = await look(guest);
      const deeds = [...deedsBetween(seen, now), ...reported].filter(({ kind }) => hasCluster || kind !== "drain");
      [earlier, current, seen] = [current, wanted, now];

      for (const hidden of [[], ...unknowns]) {
        const impact = impactOf(previous, stateOf(host, hidden), { hasCluster, isUnsure });
        const preview = isUnsure ? "unfinished" : hidden.length > 0 ? "partly unknown" : "known";
        const fault = (what: string) =>
          faults.add(`step ${step}, ${preview}: ${what}, but: ${formatImpact(impact, "here")}`);
        for (const deed of deeds) {
          const covering = impact.effects.filter((effect) => covers(effect, deed));
          if (covering.length === 0) fault(`${deed.kind} ${deed.subject}`);
          for (const { kind } of covering) reached.add(`${preview} ${kind}`);
        }
        const isExact = preview === "known" && !changesAnOwner(previous, wanted);
        for (const { kind, isCertain } of impact.effects.filter(({ kind }) => kind === "drain" || kind === "reboot"))
          if ((isCertain || isExact) && !deeds.some((deed) => deed.kind === kind)) fault(`no ${kind}`);
      }
    }

    assert.ok(faults.size === 0, [...faults].join("\n"));
    const common = ["change", "setup", "stop", "start", "restore", "run", "restart", "reload", "reboot", "drain"];
    const expected = [
      ...[...common, "hotfix", "remove-hotfix", "unmask"].map((kind) => `known ${kind}`),
      ...[...common, "unknown"].map((kind) => `partly unknown ${kind}`),
      ...common.map((kind) => `unfinished ${kind}`),
    ];
    assert.deepEqual(
      expected.filter((each) => !reached.has(each)),
      [],
      "The walk has not reached these effects.",
    );
  });
});
