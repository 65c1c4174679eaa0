import assert from "node:assert/strict";
import { join } from "node:path";
import { AKS_DISTROS } from "../../core/basics/distros";
import { agentBakerMap } from "../../core/hotfix/agentbaker-map";
import { UNSUPPORTED, WARNINGS } from "../../core/hotfix/agentbaker-caveats";
import { HotfixPackage } from "../../core/hotfix/package";
import { readSourceMap } from "../../core/hotfix/source-map";
import { exists } from "../support/files";
import { Repo } from "../support/hotfixes";
import { SCRIPTS } from "../support/node";
import { cli } from "../support/processes";
import { refusal, specFile, warningsOf } from "../support/specs";

const UNITS = "/etc/systemd/system";

/** A repository whose image holds `sources`, and whose head has changed each of them. */
function repoChanging(sources: string[], after = "fixed\n", before = "old\n") {
  const repo = new Repo().commit(Object.fromEntries(sources.map((source) => [source, before])));
  repo.git("tag", "-f", "image");
  return repo.commit(Object.fromEntries(sources.map((source) => [source, after])));
}

describe("the built-in map", () => {
  it("is printed in a form that --map reads back", async () => {
    const { code, stdout } = await cli(["hotfix", "map"]);
    assert.equal(code, 0);
    assert.deepEqual(readSourceMap(specFile(stdout)), agentBakerMap());
  });

  it("has warnings only for sources that it maps, and maps none that it refuses", () => {
    const isMapped = (source: string) => agentBakerMap().files.some((mapping) => mapping.source === source);
    assert.ok(WARNINGS.flatMap(({ sources }) => sources).every(isMapped));
    assert.ok(!UNSUPPORTED.flatMap(({ sources }) => sources).some(isMapped));
  });

  it("gives each distro its own paths and modes, and a read-only /usr nothing", async () => {
    const gadgets = "/usr/share/inspektor-gadget/import_gadgets.sh";
    const sources = ["localdns.service", "localdns_exporter.sh", `inspektor-gadget/baseline${gadgets}`];
    const repo = repoChanging(sources, "{{.Name}} is plain text here\n");
    const pack = new HotfixPackage(join(repo.channel, await repo.build()));
    const [unit, exporter] = [`${UNITS}/localdns.service`, `${SCRIPTS}/localdns/localdns_exporter.sh 0755`];
    assert.deepEqual(
      Object.fromEntries(
        AKS_DISTROS.map((name) => [name, pack.files(name).map(({ path, mode }) => `${path} ${mode}`)]),
      ),
      {
        ubuntu: [`${unit} 0644`, exporter, `${gadgets} 0755`],
        azurelinux: [`${unit} 0644`, exporter, `${gadgets} 0755`],
        osguard: [`${unit} 0600`, exporter],
        acl: [`${unit} 0644`, exporter],
        flatcar: [`${unit} 0644`],
      },
    );
  });

  it("refuses a source that the image build edits, and one that the image lacks", async () => {
    const repo = repoChanging(["rsyslog-d-60-CIS.conf"]).commit({ "localdns.sh": "new\n" });
    const { code, stderr } = await repo.tryBuild();
    assert.equal(code, 2);
    assert.match(stderr, /rsyslog-d-60-CIS.conf: changed, .* The image build appends a rule/);
    assert.match(stderr, /localdns.sh: is new, so the image does not hold it/);
    assert.ok(!exists(repo.channel));
  });
});

describe("a fix that may not take effect", () => {
  it("is a warning in the build, and in the preview for the distros that get the file", async () => {
    const sources = ["block_wireserver.sh", "sysctl-d-60-CIS.conf", "10_azure_nvidia", "bind-mount.sh"];
    const repo = repoChanging(sources);
    const { stderr } = await repo.tryBuild();
    const expected = [/10_azure_nvidia: .*update-grub/, /60-CIS.conf: .*sets no sysctls/, /kubelet.sh: .*overwrites/];
    const assertWarns = (warnings: string[], patterns: RegExp[]) => {
      assert.equal(warnings.length, patterns.length, warnings.join("\n"));
      patterns.forEach((pattern, index) => assert.match(warnings[index], pattern));
    };
    assertWarns(stderr.match(/^warning: .*/gm) ?? [], expected);
    assertWarns(warningsOf(repo.spec()), expected);
    assertWarns(warningsOf(repo.spec({}, { distro: "azurelinux" })), expected.slice(1));
  });

  it("is a second warning for a unit only if its [Install] section changes", async () => {
    const unit = (type: string, target: string) => `[Install]\nWantedBy=${target}\n\n[Service]\nType=${type}\n`;
    const warned = async (after: string) =>
      (await repoChanging(["kms.service"], after, unit("simple", "a.target")).tryBuild()).stderr.match(/^warning.*/gm);
    assert.match(String(await warned(unit("exec", "a.target"))), /^warning: [^:]*: .*restarts nothing.*next start\.$/);
    assert.match(String(await warned(unit("simple", "b.target"))), /next start.*does not enable the unit again/);
  });
});

describe("a map that extends agentbaker", () => {
  const extend = (text: string) => readSourceMap(specFile(`extends: agentbaker\n${text}`));
  const entriesFor = (text: string, wanted: string) =>
    extend(text)
      .files.filter(({ source }) => source === wanted)
      .map(({ path, permissions, distros }) => `${path} ${permissions} ${distros.join()}`);

  it("builds its own files beside the built-in ones", async () => {
    const repo = repoChanging(["site.sh", "cse_main.sh"]);
    const map = specFile("extends: agentbaker\nfiles: [{source: site.sh, path: /opt/site.sh}]");
    const pack = new HotfixPackage(join(repo.channel, await repo.build({ map })));
    assert.deepEqual(
      pack.files("ubuntu").map(({ path }) => path),
      [`${SCRIPTS}/provision.sh`, "/opt/site.sh"],
    );
  });

  it("overrides an entry by its path, on the distros that it names", () => {
    const text = `files: [{source: cse_main.sh, path: ${SCRIPTS}/provision.sh, permissions: 0700, distros: [acl]}]`;
    assert.deepEqual(entriesFor(text, "cse_main.sh"), [
      `${SCRIPTS}/provision.sh 0744 ubuntu,azurelinux,osguard,flatcar`,
      `${SCRIPTS}/provision.sh 0700 acl`,
    ]);
  });

  it("removes, moves, refuses or allows a source, and may watch another folder", () => {
    assert.deepEqual(entriesFor("remove: [kms.service]", "kms.service"), []);
    assert.deepEqual(entriesFor("unsupported: [{source: kms.service, reason: Ours differs.}]", "kms.service"), []);
    const moved = "remove: [kms.service]\nfiles: [{source: kms.service, path: /opt/kms, distros: [acl]}]";
    assert.deepEqual(entriesFor(moved, "kms.service"), ["/opt/kms 0744 acl"]);
    const { unsupported } = extend("files: [{source: sshd_config, path: /etc/ssh/sshd_config}]");
    assert.equal(unsupported.length, agentBakerMap().unsupported.length - 1);
    assert.equal(extend("watch: vendor/artifacts").watch, "vendor/artifacts");
  });

  for (const [text, message] of Object.entries({
    "extends: other": /:1: extends: must be agentbaker/,
    "extends: agentbaker\nremove: [kms.servce]": /:2: remove\[0\]: .* the nearest is "kms.service"/,
    "extends: agentbaker\nfiles: [{source: a, path: /opt/scripts}]": /files\[0\].path: .* cannot both be files/,
    "extends: agentbaker\nfiles: [{source: a, path: /usr/a}]": /read-only on osguard/,
    "watch: a\nfiles: []\nremove: [a]": /remove: needs `extends: agentbaker`/,
    "watch: a\nfiles: [{source: a, path: /a}]\nunsupported: [{source: a, reason: b}]": /is also in files/,
    "version: 1": /watch: is required.*\n.*files: is required/,
  })) {
    it(`refuses ${JSON.stringify(text)}`, () => {
      assert.match(
        refusal(() => readSourceMap(specFile(text))),
        message,
      );
    });
  }
});
