import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import fs from "node:fs";
import { join } from "node:path";
import { mergeDeep } from "../../core/basics/tree";
import { KUBELET_CONFIG_HEADER } from "../../core/spec/kubelet-config";
import { FIELD_ADDED, KUBELET_FIELDS } from "../../core/spec/kubelet-fields";
import { flagsOf, KNOWN_RELEASES, needsValue, REMOVED } from "../../core/spec/kubelet-releases";
import { CACHE } from "../../scripts/pulumi-cli/install";
import { aks, filesOf, specFile, withContract } from "../support/specs";

const EVERY_FLAG = [...new Set([...KNOWN_RELEASES.flatMap(flagsOf), ...REMOVED.keys()])].sort();

const SAMPLES = {
  switch: false,
  text: "",
  duration: "1s",
  integer: 1,
  number: 0.5,
  texts: [],
  textMap: {},
  switchMap: {},
  list: [],
  map: {},
};

describe("our list of kubelet's flags", () => {
  for (const minor of KNOWN_RELEASES) {
    const kubelet = () =>
      join(
        CACHE,
        fs.readdirSync(CACHE).find((name) => name.startsWith(`kubernetes-1.${minor}.`))!,
        "bin/kubelet",
      );
    // With --version, kubelet reads its flags and then ends.
    const tryFlags = (...flags: string[]) => spawnSync(kubelet(), [...flags, "--version"], { encoding: "utf8" });

    it(`is what the real kubelet 1.${minor} takes, hidden flags too`, () => {
      const help = execFileSync(kubelet(), ["--help"], { encoding: "utf8" });
      const inHelp = Array.from(help.matchAll(/^ +(?:-\w, )?--([\w-]+)/gm), ([, flag]) => flag);
      // Each try starts a kubelet, so a flag that its help lists is tried only for its value.
      const answers = [...new Set([...EVERY_FLAG, ...inHelp])]
        .sort()
        .map((flag) => ({ flag, ...(inHelp.includes(flag) && !needsValue(flag) ? {} : tryFlags(`--${flag}=`)) }));
      const taken = answers.filter(({ stderr }) => !stderr?.includes("unknown flag"));
      assert.deepEqual(
        flagsOf(minor).sort(),
        taken.map(({ flag }) => flag),
      );
      assert.deepEqual(
        taken.filter(({ flag, status }) => needsValue(flag) && status === 0).map(({ flag }) => flag),
        [],
      );
    });

    it(`has the config fields that the real kubelet 1.${minor} reads, with their types`, () => {
      const fields = [...KUBELET_FIELDS].map(([name, type]) =>
        name.split(".").reduceRight((value, key) => ({ [key]: value }), SAMPLES[type]),
      );
      // The port is no port, so kubelet ends as soon as it has read the file.
      const config = [...fields, KUBELET_CONFIG_HEADER, { port: -1, notAField: 1 }].reduce(mergeDeep);
      const { stderr } = spawnSync(kubelet(), ["--config", specFile(JSON.stringify(config))], { encoding: "utf8" });
      assert.match(stderr, /failed to validate kubelet configuration/);
      assert.deepEqual(
        Array.from(stderr.matchAll(/unknown field \\"([\w.]+)/g), ([, name]) => name).sort(),
        [...[...FIELD_ADDED].flatMap(([name, added]) => (added > minor ? name : [])), "notAField"].sort(),
      );
    });

    it(`holds every default of ours, with a value that kubelet 1.${minor} reads`, () => {
      const spec = withContract({ kubernetesVersion: `1.${minor}.0` });
      const config = filesOf({ ...spec, provisioner: aks })["/opt/azure/containers/aks-node-controller-config.json"];
      const forAks = Object.entries(JSON.parse(config.content).kubelet_config.kubelet_flags).map((pair) =>
        pair.join("="),
      );
      const forCustom = /"(.*)"/.exec(filesOf(spec)["/etc/default/kubelet"].content)![1].split(" ");
      for (const flags of [forAks, forCustom]) {
        const { status, stdout, stderr } = tryFlags(...flags);
        assert.deepEqual([status, stdout.startsWith(`Kubernetes v1.${minor}.`)], [0, true], stderr);
      }
    });
  }
});
