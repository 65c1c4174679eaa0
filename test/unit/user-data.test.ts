import assert from "node:assert/strict";
import { gzipSync } from "node:zlib";
import { listingOf } from "../../core/preview/listing";
import { renderCustomData } from "../../core";
import { compileWithSecrets } from "../../core/compile/masked";
import { diskSources } from "../../core/compile/sources";
import { cli } from "../support/processes";
import { assertHidden, contract, filesOf, refusal, sample, saved, specFile, TOKEN_SECRET } from "../support/specs";

const SECRET = "hunter2-hunter2";
const ignitionOf = (rest) => JSON.stringify({ ignition: { version: "3.3.0" }, ...rest });

const OWN = {
  cloudConfig: {
    ...sample,
    cloudConfig: `#cloud-config
password: ${SECRET}
chpasswd: {list: "ops:${SECRET}"}
users: [{name: ops, hashed_passwd: ${SECRET}, lock_passwd: true}]
write_files:
  - {path: /private, permissions: 0600, content: ${SECRET}}
  - {path: /packed, encoding: gz+b64, content: ${gzipSync(`shown é ${contract.bootstrapToken}`).toString("base64")}}
runcmd:
  - echo mine é
  - join --token ${contract.bootstrapToken} && echo "status: ok"
`,
  },
  ignition: {
    ...sample,
    distro: "flatcar",
    ignition: ignitionOf({
      ignition: {
        version: "3.3.0",
        config: {
          merge: [{ source: `data:;base64,${btoa(ignitionOf({ passwd: { users: [{ passwordHash: SECRET }] } }))}` }],
        },
      },
      passwd: { users: [{ name: "ops", passwordHash: SECRET }] },
      storage: {
        files: [
          { path: "/private", mode: 0o600, contents: { source: `data:,${SECRET}` } },
          {
            path: "/packed",
            contents: { source: `data:,${encodeURIComponent(`shown é ${contract.bootstrapToken}`)}` },
          },
        ],
      },
      systemd: { units: [{ name: "mine.service", contents: "[Service]\nExecStart=echo mine é\n" }] },
    }),
  },
};

describe("the user's own first-boot config", () => {
  for (const [field, spec] of Object.entries(OWN)) {
    it(`is carried whole beside our files, and shown masked: ${field}`, async () => {
      const input = renderCustomData(spec);
      assert.deepEqual(filesOf(spec), filesOf({ ...spec, [field]: undefined }));
      assert.equal(
        JSON.parse((await cli(["inspect", "-", "--json", "--show-secrets"], { input })).stdout).settings[field],
        spec[field],
      );
      const views = [
        (await cli(["inspect", "-"], { input })).stdout,
        (await cli(["diff", saved({ ...spec, [field]: undefined }), specFile(input)])).stdout,
        listingOf(compileWithSecrets([{ value: spec, secretPaths: [] }], diskSources())!, undefined)[`(${field})`].text,
      ];
      for (const shown of views) {
        assert.match(shown, /shown é abcdef.\[secret\][^]*echo mine é/);
        for (const secret of [SECRET, TOKEN_SECRET]) assertHidden(shown, secret);
      }
      assert.equal((await cli(["diff", saved(spec), specFile(input), "--exit-code"])).code, 0);
    });

    it(`is hidden as a whole when it comes from a secret: ${field}`, () =>
      assert.equal(
        listingOf(compileWithSecrets([{ value: spec, secretPaths: [[field]] }], diskSources())!, undefined)[
          `(${field})`
        ].text,
        "[secret]",
      ));
  }

  for (const [more, message] of [
    [
      { cloudConfig: "write_files: [{path: /etc//default/kubelet, append: true}]" },
      /^cloudConfig: \/etc\/default\/kubelet is also written by contract/,
    ],
    [{ cloudConfig: { write_files: [{ path: "/var/lib/aks-bootstrap/booted" }] } }, /one of the applier's own files/],
    [{ cloudConfig: "#!/bin/sh\necho" }, /^cloudConfig: must be a cloud-config/],
    [{ cloudConfig: "a: b\nc: [" }, /^cloudConfig: at its line 2, is not valid YAML/],
    [{ ignition: ignitionOf({}) }, /^ignition: is never read on ubuntu; use cloudConfig/],
    [{ distro: "acl", cloudConfig: "{}" }, /^cloudConfig: is never read on acl; use ignition/],
    [{ distro: "acl", ignition: "variant: flatcar" }, /^ignition: is not JSON.*butane/],
    [
      { distro: "acl", ignition: { ignition: { version: "2.3.0" } } },
      /^ignition.ignition.version: must be a version 3/,
    ],
    [
      { distro: "acl", ignition: ignitionOf({ systemd: { units: [{ name: "kubelet.service", mask: true }] } }) },
      /kubelet.service is also written/,
    ],
    [
      { distro: "acl", ignition: ignitionOf({ storage: { links: [{ path: "/etc/sysctl.d/90-gpu.conf" }] } }) },
      /also written by files\[0\]/,
    ],
  ]) {
    it(`is refused: ${message.source}`, () =>
      assert.match(
        refusal(() => renderCustomData({ ...sample, ...more })),
        message,
      ));
  }
});
