// For Flatcar and ACL: Ignition lays down the boot script, and a unit that runs it.
import { z } from "zod";
import { gunzip, gzip } from "../basics/bytes";
import { MAX_BOOT_SCRIPT_BYTES } from "../basics/limits";
import { dependentUnits, NODE_PATHS } from "../basics/node-paths";
import { toLines } from "../basics/formats";
import type { Spec } from "../spec/schema";
import { BOOT_MARKER } from "./boot-script";
import type { BootScript } from "./boot-script";

const SCRIPT_PATH = `${NODE_PATHS.state}/first-boot`;
const UNIT_NAME = "aks-bootstrap.service";
const UNIT_FOLDER = "/etc/systemd/system";
const DATA_URL = "data:;base64,";

function unit(spec: Spec): string {
  const network = spec.hotfix?.delivery === "url" ? ["Wants=network-online.target", "After=network-online.target"] : [];
  return toLines(
    "[Unit]",
    "Description=Apply the node's bootstrap plan",
    // The controller's unit is part of basic.target, so we cannot wait for that.
    "DefaultDependencies=no",
    "After=sysinit.target",
    ...network,
    `Before=${dependentUnits(spec.nspawn?.machines).join(" ")}`,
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
  const contents = { compression: "gzip", source: DATA_URL + gzip(...script).toString("base64") };
  const config = {
    ignition: { version: "3.3.0" },
    storage: {
      directories: [{ path: NODE_PATHS.state, mode: 0o700 }],
      files: [
        { path: SCRIPT_PATH, mode: 0o600, overwrite: true, contents },
        // Ignition runs once for each instance, so this makes a VM from a captured image start afresh.
        { path: BOOT_MARKER, mode: 0o600, overwrite: true, contents: { source: "data:," } },
      ],
      links: linkFolders.map((folder) => ({
        path: `${UNIT_FOLDER}/${folder}/${UNIT_NAME}`,
        target: `${UNIT_FOLDER}/${UNIT_NAME}`,
        overwrite: true,
      })),
    },
    systemd: { units: [{ name: UNIT_NAME, contents: unit(spec) }] },
  };
  return Buffer.from(JSON.stringify(config));
}

const filesSchema = z.object({
  storage: z.object({ files: z.array(z.object({ path: z.string(), contents: z.object({ source: z.string() }) })) }),
});

export function unwrapIgnition(data: Buffer): string | undefined {
  let config: unknown;
  try {
    config = JSON.parse(data.toString());
  } catch {
    return undefined;
  }
  const file = filesSchema.safeParse(config).data?.storage.files.find(({ path }) => path === SCRIPT_PATH);
  const packed = file && Buffer.from(file.contents.source.slice(DATA_URL.length), "base64");
  return packed && gunzip(packed, MAX_BOOT_SCRIPT_BYTES).toString("latin1");
}
