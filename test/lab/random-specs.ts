// A seeded walk through specs, all of which the applier can carry out on a guest that has `IMAGE`.
import fc from "fast-check";
import { isTemplate, templateOf } from "../../core/spec/units";
import type { Tree } from "../support/files";
import { payloadFile } from "../support/hotfixes";
import { SCRIPTS } from "../support/node";
import { contract } from "../support/specs";
import { UNITS } from "./applier";

/** Scripts, reloads and oneshots leave no other trace, so each adds a line here. */
export const TRACE = "/run/trace";
export const SYSCTLS = ["net.ipv4.tcp_fin_timeout", "net.ipv4.tcp_keepalive_time"];
export const HOTFIXED = [`${SCRIPTS}/provision.sh`, "/usr/lib/systemd/system/setup.service"];
/** By a unit's name, the one that its text may name in `Also=`. */
export const ALSO = { "idle.service": "once.service", "app.service": "tick.timer" };
export const SERVICE_OF = { "echo.socket": "echo.service", "side.socket": "echo.service" };
export const MASKED_IN_IMAGE = "hidden.service";
export const ENABLED_IN_IMAGE = ["stock.service", "echo.service"];

const VENDOR = "/usr/lib/systemd/system";
const traces = (kind: string) => `/bin/sh -c 'echo ${kind} %n >>${TRACE}'`;
const DAEMON = `[Service]\nExecStart=/bin/sleep infinity\nExecReload=${traces("reload")}`;
const ONESHOT = `[Service]\nType=oneshot\nExecStart=${traces("start")}`;

const BODIES = {
  "stock.service": DAEMON,
  "idle.service": DAEMON,
  "hidden.service": DAEMON,
  "echo.service": DAEMON,
  "echo.socket": "[Socket]\nListenStream=/run/echo.sock",
  "setup.service": ONESHOT,
  "job@.service": ONESHOT,
  "app.service": DAEMON,
  "once.service": ONESHOT,
  "worker@.service": DAEMON,
  "side.socket": "[Socket]\nListenStream=/run/side.sock\nService=echo.service",
  "tick.timer": "[Timer]\nOnActiveSec=1y\nUnit=echo.service",
};
const IN_IMAGE = Object.keys(BODIES).slice(0, 7);
const NAMES = [...Object.keys(BODIES), "job@a.service", "worker@a.service", "worker@b.service"];
export const RUNNABLE = NAMES.filter((name) => !isTemplate(name));

/** The image has version 0. An odd version is wanted by another target, and from 2 on there is an alias. */
function unitText(name: string, version: number) {
  const install = [
    `WantedBy=${version % 2 ? "graphical" : "multi-user"}.target`,
    ...(version >= 2 && !isTemplate(name) ? [`Alias=also-${name}`] : []),
    ...(version !== 1 && ALSO[name] ? [`Also=${ALSO[name]}`] : []),
  ];
  return `[Unit]\nDescription=version ${version}\n${BODIES[name]}\n[Install]\n${install.join("\n")}\n`;
}

export const IMAGE: Tree = {
  ...Object.fromEntries(IN_IMAGE.map((name) => [`${VENDOR}/${name}`, unitText(name, 0)])),
  [HOTFIXED[0]]: "the image's",
  "/etc/stock.conf": "the image's",
  "/usr/local/bin/kubelet": ["#!/bin/sh\nexec sleep infinity\n", 0o755],
};

const PATHS = ["/etc/a.conf", "/etc/stock.conf", "/opt/app/b", "/var/lib/kubelet/kubeadm-flags.env"];
const oneOf = fc.constantFrom;
const rarely = (arbitrary, oneIn: number) =>
  fc.oneof({ arbitrary: fc.constant(undefined), weight: oneIn - 1 }, { arbitrary, weight: 1 });
const someUnits = fc.subarray(RUNNABLE, { minLength: 1, maxLength: 2 });
const onChange = (oneIn: number) =>
  fc.record({
    run: rarely(fc.constant(true), 3),
    restart: rarely(someUnits, 3),
    reload: rarely(fc.subarray(["stock.service", "echo.service", "app.service"], { minLength: 1 }), 3),
    drain: rarely(fc.constant(true), oneIn),
    reboot: rarely(fc.constant(true), oneIn),
  });

/** All that can vary. A step draws only some of these anew, so that one effect seldom hides the lack of another. */
const CHOICES = {
  ...Object.fromEntries(
    PATHS.flatMap((path) => [
      [`${path} content`, oneOf(undefined, "1", "2", "3")],
      [`${path} permissions`, rarely(oneOf("0600", "0644"), 3)],
      [`${path} owner`, rarely(oneOf("root", "daemon", "1", "7:9"), 3)],
      [`${path} onChange`, onChange(4)],
    ]),
  ),
  ...Object.fromEntries(
    NAMES.flatMap((name) => [
      [`${name} version`, oneOf(undefined, undefined, 1, 2, 3)],
      [`${name} folder`, rarely(oneOf(UNITS, "/usr/local/lib/systemd/system"), 3)],
      [`${name} dropIn`, rarely(oneOf(1, 2), 4)],
      [`${name} enabled`, oneOf(undefined, true, true, false)],
      [`${name} masked`, rarely(fc.boolean(), 4)],
      [`${name} onChange`, rarely(onChange(8), 3)],
    ]),
  ),
  sysctls: fc.dictionary(oneOf(...SYSCTLS), oneOf("31", "32")),
  restart: rarely(someUnits, 3),
  hotfix: oneOf(undefined, undefined, 1, 2),
  labels: oneOf(undefined, { team: "a" }, { team: "b" }),
  hasCluster: oneOf(true, true, true, false),
};

const someChoices = (oneIn: number) =>
  fc
    .tuple(...Object.entries(CHOICES).map(([key, value]) => rarely(fc.tuple(fc.constant(key), value), oneIn)))
    .map((entries) => Object.fromEntries(entries.filter((entry) => entry !== undefined)));

/** A unit's choices, less those that the spec or the applier would refuse. */
function unitOf(choices, name: string) {
  const chosen = (what: string, unit = name) => choices[`${unit} ${what}`];
  // systemd starts no socket or timer whose service is masked.
  const canMask = (unit: string) => !isTemplate(unit) && unit !== "echo.service";
  const version = BODIES[name] && chosen("version");
  const hasFile = IN_IMAGE.includes(templateOf(name)) || chosen("version", templateOf(name)) !== undefined;
  if (canMask(name) && chosen("masked")) return { masked: true, canRun: false };
  const enabled = isTemplate(name) || (chosen("enabled") && !hasFile) ? undefined : chosen("enabled");
  const needsUnmask = name === MASKED_IN_IMAGE && (version || enabled);
  const masked = needsUnmask || (canMask(name) && chosen("masked") === false) ? false : undefined;
  const canRun = hasFile && enabled !== false && (name !== MASKED_IN_IMAGE || masked === false);
  return { enabled, masked, canRun, content: version && unitText(name, version) };
}

function hostOf(choices, payloads: string[]) {
  const runnable = (names?: string[]) => names?.filter((name) => unitOf(choices, name).canRun);
  const onChangeOf = (name: string) => {
    const chosen = choices[`${name} onChange`];
    const run = chosen?.run && `echo run onChange.run of ${name} >>${TRACE}`;
    return chosen && { ...chosen, run, restart: runnable(chosen.restart) };
  };
  const files: object[] = PATHS.filter((path) => choices[`${path} content`]).map((path) => ({
    ...Object.fromEntries(["content", "permissions", "owner"].map((key) => [key, choices[`${path} ${key}`]])),
    path,
    onChange: onChangeOf(path),
  }));
  const units = NAMES.map((name) => {
    const { content, enabled, masked } = unitOf(choices, name);
    const [folder, dropIn] = [choices[`${name} folder`], choices[`${name} dropIn`]];
    const dropIns = dropIn && { site: `[Unit]\nDescription=drop-in ${dropIn}\n` };
    if (content && folder) files.push({ path: `${folder}/${name}`, content });
    const own = folder ? undefined : content;
    return { name, enabled, masked, dropIns, content: own, onChange: own || dropIns ? onChangeOf(name) : undefined };
  });
  const { sysctls, hotfix, labels, restart, hasCluster = true } = choices;
  const spec = {
    distro: "ubuntu",
    files,
    units: units.filter(({ name: _name, ...rest }) => Object.values(rest).some((value) => value !== undefined)),
    sysctls,
    hotfix: hotfix && { path: payloads[hotfix - 1] },
    contract: labels && { ...contract, labels },
  };
  return { spec: JSON.parse(JSON.stringify(spec)), restart: runnable(restart), hasCluster };
}

/**
 * Each step has the `host` that is wanted, and for each of a few previews the numbers of the text values that are
 * unknown. Before some steps an update did not finish: it left the guest untouched on its way to `attempted`, or it
 * `gotThrough` and that was never stored.
 */
export function walk(seed: number, steps: number) {
  const payloads = [1, 2].map((version) =>
    payloadFile(
      { path: HOTFIXED[0], content: `hotfix ${version}` },
      { path: HOTFIXED[1], content: unitText("setup.service", version) },
    ),
  );
  const step = fc.record({
    drawn: oneOf(3, 5, 5, 20).chain(someChoices),
    unfinished: rarely(oneOf("gotThrough", "retried", "abandoned"), 3),
    abandoned: someChoices(4),
    unknowns: fc.array(fc.array(fc.nat(), { minLength: 1, maxLength: 3 }), { minLength: 4, maxLength: 4 }),
  });
  let choices = {};
  return fc.sample(step, { seed, numRuns: steps, unbiased: true }).map(({ drawn, unfinished, abandoned, unknowns }) => {
    const other = hostOf({ ...choices, ...abandoned }, payloads);
    choices = { ...choices, ...drawn };
    const host = hostOf(choices, payloads);
    return {
      host,
      unknowns,
      attempted: { retried: host, abandoned: other }[unfinished],
      gotThrough: unfinished === "gotThrough",
    };
  });
}
