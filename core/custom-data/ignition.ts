// For Flatcar and ACL: Ignition lays down the boot script, and a unit that runs it.
import { z } from "zod";
import { gunzip, gzip } from "../basics/bytes";
import { MAX_BOOT_SCRIPT_BYTES } from "../basics/limits";
import { dependentUnits, NODE_PATHS, UNITS } from "../basics/node-paths";
import { parseJson, toLines } from "../basics/formats";
import { isMarked } from "../basics/marks";
import { readIgnition } from "../input/user-data";
import type { Spec } from "../spec/schema";
import { userDataOf } from "../spec/schema";
import { BOOT_MARKER } from "./boot-script";
import type { BootScript, Unwrapped } from "./boot-script";

const SCRIPT_PATH = `${NODE_PATHS.state}/first-boot`;
const DATA_URL = "data:;base64,";

/** The services of the user's own config, but for those that start so early that waiting for us would be a cycle. */
function usersServices(spec: Spec): string[] {
  const { ignition } = userDataOf(spec);
  if (ignition === undefined || isMarked(ignition)) return [];
  const before = spec.hotfix?.delivery === "url" ? "sysinit|local-fs|network" : "sysinit|local-fs";
  const early = new RegExp(
    String.raw`^\s*(DefaultDependencies\s*=\s*(no|false|off|0)|Before\s*=.*(${before}|aks-bootstrap))`,
    "m",
  );
  const units = readIgnition(ignition).systemd?.units ?? [];
  return units
    .filter(
      ({ name, contents }) => /^[\w:.\\-]+(@[\w:.\\-]+)?\.service$/.test(name) && contents && !early.test(contents),
    )
    .map(({ name }) => name);
}

function dataUrl(...parts: readonly string[]): { compression: "gzip"; source: string } {
  return { compression: "gzip", source: DATA_URL + gzip(...parts).toString("base64") };
}

function unit(spec: Spec): string {
  const network = spec.hotfix?.delivery === "url" ? ["Wants=network-online.target", "After=network-online.target"] : [];
  return toLines(
    "[Unit]",
    "Description=Apply the node's bootstrap plan",
    // The controller's unit is part of basic.target, so we cannot wait for that.
    "DefaultDependencies=no",
    "After=sysinit.target",
    ...network,
    `Before=${[...dependentUnits(spec.nspawn?.machines), ...usersServices(spec)].join(" ")}`,
    "",
    "[Service]",
    "Type=oneshot",
    "RemainAfterExit=yes",
    `ExecStart=/bin/bash ${SCRIPT_PATH}`,
  );
}

export function wrapInIgnition(script: BootScript, spec: Spec): Buffer {
  // Links rather than `enabled`, which is only a preset and lost on an image that has a machine id.
  const linkFolders = [
    "multi-user.target.wants",
    ...dependentUnits(spec.nspawn?.machines).map((name) => `${name}.requires`),
  ];
  const { ignition } = userDataOf(spec);
  const config = {
    ignition: {
      version: "3.3.0",
      config: ignition === undefined ? undefined : { merge: [dataUrl(ignition)] },
    },
    storage: {
      directories: [{ path: NODE_PATHS.state, mode: 0o700 }],
      files: [
        { path: SCRIPT_PATH, mode: 0o600, overwrite: true, contents: dataUrl(...script) },
        // Ignition runs once for each instance, so this makes a VM from a captured image start afresh.
        { path: BOOT_MARKER, mode: 0o600, overwrite: true, contents: { source: "data:," } },
      ],
      links: linkFolders.map((folder) => ({
        path: `${NODE_PATHS.units}/${folder}/${UNITS.firstBoot}`,
        target: `${NODE_PATHS.units}/${UNITS.firstBoot}`,
        overwrite: true,
      })),
    },
    systemd: { units: [{ name: UNITS.firstBoot, contents: unit(spec) }] },
  };
  return Buffer.from(JSON.stringify(config));
}

const sourceSchema = z.object({ source: z.string() });
const oursSchema = z.object({
  ignition: z.object({ config: z.object({ merge: z.array(sourceSchema) }).optional() }),
  storage: z.object({ files: z.array(z.object({ path: z.string(), contents: sourceSchema })) }),
});

function readDataUrl({ source }: z.output<typeof sourceSchema>): Buffer {
  return gunzip(Buffer.from(source.slice(DATA_URL.length), "base64"), MAX_BOOT_SCRIPT_BYTES);
}

export function unwrapIgnition(data: Buffer): Unwrapped | undefined {
  const ours = oursSchema.safeParse(parseJson(data.toString())).data;
  const file = ours?.storage.files.find(({ path }) => path === SCRIPT_PATH);
  const [merged] = ours?.ignition.config?.merge ?? [];
  return (
    file && {
      script: readDataUrl(file.contents).toString("latin1"),
      userData: merged && readDataUrl(merged).toString(),
    }
  );
}
