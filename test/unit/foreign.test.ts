import assert from "node:assert/strict";
import { gzipSync } from "node:zlib";
import { cli } from "../support/processes";
import { assertHidden, contract, sample, SAMPLE_FILE, SAMPLE_TEXT, specFile, TOKEN_SECRET } from "../support/specs";

const [{ path: SYSCTL, content: SETTING }] = sample.files;
const CLOUD_CONFIG = `#cloud-config
write_files:
  - {path: ${SYSCTL}, encoding: gz+b64, content: ${gzipSync(SETTING).toString("base64")}}
  - {path: /etc/default/kubelet, permissions: 0600, content: "TOKEN=${contract.bootstrapToken}"}
  - {path: /etc/site/key, permissions: "0400", content: private words}
  - {path: /etc/hosts, append: true, content: more}
runcmd: [reboot]
`;
const MULTIPART = [
  'Content-Type: multipart/mixed; boundary="PART"\r\nMIME-Version: 1.0\r\n',
  `--PART\r\nContent-Transfer-Encoding: 7bit\r\nContent-Type: text/cloud-config\r\nMime-Version: 1.0\r\n\r\n${CLOUD_CONFIG}`,
  "--PART\r\nContent-Type: text/x-shellscript\r\n\r\n#!/bin/sh",
  "--PART--\r\n",
].join("\r\n");
const IGNITION = JSON.stringify({
  ignition: { version: "3.3.0" },
  storage: {
    files: [
      {
        path: SYSCTL,
        contents: { compression: "gzip", source: `data:;base64,${gzipSync(SETTING).toString("base64")}` },
      },
      { path: "/etc/default/kubelet", mode: 0o600, contents: { source: `data:,TOKEN%3D${contract.bootstrapToken}` } },
      { path: "/etc/site/key", mode: 0o400, contents: { source: "data:,private%20words" } },
      { path: "/opt/tool", contents: { source: "https://host.invalid/tool" } },
    ],
  },
  systemd: { units: [{ name: "a.service", enabled: true, dropins: [{ name: "b.conf", contents: "[Unit]\n" }] }] },
});
const packed = (text: string) => gzipSync(text).toString("base64");

const FILES = [
  { path: SYSCTL, mode: "0644", content: SETTING },
  { path: "/etc/default/kubelet", mode: "0600", content: "TOKEN=abcdef.[secret]" },
  { path: "/etc/site/key", mode: "0400", content: "[secret]" },
];
const DROP_IN = { path: "/etc/systemd/system/a.service.d/b.conf", mode: "0644", content: "[Unit]\n" };

describe("another tool's custom data", () => {
  for (const { kind, input, files = FILES, notShown = "runcmd, /etc/hosts (appended to)" } of [
    { kind: "a cloud-config", input: CLOUD_CONFIG },
    { kind: "a gzipped cloud-config", input: gzipSync(CLOUD_CONFIG) },
    { kind: "a gzipped cloud-config in base64", input: packed(CLOUD_CONFIG) },
    {
      kind: "a MIME archive",
      input: packed(MULTIPART),
      notShown: "runcmd, /etc/hosts (appended to), a text/x-shellscript part",
    },
    {
      kind: "an Ignition config",
      input: btoa(IGNITION),
      files: [...FILES, DROP_IN],
      notShown: "/opt/tool (downloaded)",
    },
  ]) {
    it(`is inspected, masked, as ${kind}`, async () => {
      const { stdout, stderr } = await cli(["inspect", "-", "--json"], { input });
      assert.equal(stderr, "");
      assert.deepEqual([JSON.parse(stdout).files, JSON.parse(stdout).settings.notShown], [files, notShown]);
    });
  }

  it("can be compared with a spec", async () => {
    const { stdout } = await cli(["diff", specFile(packed(CLOUD_CONFIG)), SAMPLE_FILE, "--json"]);
    const changes = Object.fromEntries(JSON.parse(stdout).changes.map(({ path, change }) => [path, change]));
    assert.deepEqual(
      [changes[SYSCTL], changes["/etc/default/kubelet"], changes["/etc/site/key"]],
      [undefined, "changed", "removed"],
    );
    for (const secret of [TOKEN_SECRET, "private words"]) assertHidden(stdout, secret);
    assert.equal((await cli(["diff", specFile(`#cloud-config\n${SAMPLE_TEXT}`), SAMPLE_FILE, "--exit-code"])).code, 0);
  });

  it("is said not to be ours when it is anything else", async () => {
    for (const input of [
      gzipSync("#!/bin/sh\n"),
      packed("#!/bin/sh\n"),
      "#!/bin/sh\n",
      btoa("#cloud-boothook\necho\n"),
    ]) {
      const { code, stderr } = await cli(["inspect", "-"], { input });
      assert.deepEqual([code, /^-: is not custom data made by this package/.test(stderr)], [2, true], stderr);
    }
  });
});
