import assert from "node:assert/strict";
import { renderCustomData } from "../../core";
import { write } from "../support/files";
import { must } from "../support/processes";
import { overlay } from "./guest";

/** Lays a config onto a root with the real Ignition, run in a throwaway chroot. */
export async function ignite(root: string, spec) {
  const tools = overlay({
    "/config.ign": atob(renderCustomData(spec)),
    "/usr/sbin/setfiles": ["#!/bin/sh\ncat >/dev/null\n", 0o755],
    "/sysroot/.keep": "",
  });
  write(root, { "/etc/selinux/config": "SELINUXTYPE=targeted\n" });
  const stages = `mount --bind ${root} ${tools}/sysroot; mount -t proc proc ${tools}/proc; mount --bind /dev ${tools}/dev
    for stage in fetch-offline files; do
      IGNITION_CONFIG_FILE=/config.ign chroot ${tools} /usr/lib/dracut/modules.d/30ignition/ignition -platform file -stage $stage -root /sysroot -log-to-stdout
    done`;
  const log = await must("unshare", ["-mn", "bash", "-ec", stages]);
  assert.match(log, /Ignition finished successfully/);
  assert.doesNotMatch(log, /WARNING|CRITICAL|ERROR|unused key/i);
}
