import assert from "node:assert/strict";
import { join } from "node:path";
import { parseAllDocuments, stringify } from "yaml";
import { loadSpec, renderCustomData } from "../../core";
import { modeOf, read, scratch, snapshot, TOP } from "../support/files";
import { cli } from "../support/processes";
import {
  aks,
  assertHidden,
  contract,
  filesOf,
  flex,
  sample,
  SAMPLE_FILE,
  saved,
  specFile,
  TOKEN_SECRET,
  withContract,
} from "../support/specs";

const GUID = aks.subscriptionId;

describe("the command line", () => {
  it("renders what the library does, and applies what that holds", async () => {
    const { stdout, stderr } = await cli(["render", SAMPLE_FILE]);
    assert.deepEqual([stdout, stderr], [`${renderCustomData(sample)}\n`, ""]);
    const root = scratch();
    assert.equal((await cli(["apply", SAMPLE_FILE, "--root", root])).code, 0);
    const files = Object.entries(filesOf(sample)).map(([path, { mode, content }]) => [
      path,
      `${mode.slice(1)} ${content}`,
    ]);
    assert.deepEqual(snapshot(root), Object.fromEntries(files));
  });

  for (const distro of ["ubuntu", "flatcar"]) {
    it(`inspects ${distro}'s custom data, showing secrets only when asked`, async () => {
      const files = [
        { path: "/key", content: "private words", secret: true },
        { path: "/copy", content: btoa(`x${contract.bootstrapToken}`) },
      ];
      const input = renderCustomData({ ...sample, distro, files });
      const masked =
        (await cli(["inspect", "-"], { input })).output + (await cli(["inspect", "-", "--json"], { input })).output;
      assert.match(masked, /token: abcdef.\[secret\]/);
      for (const secret of [TOKEN_SECRET, "private words"]) assertHidden(masked, secret);
      const shown = JSON.parse(
        (await cli(["inspect", "-", "--json", "--show-secrets"], { input: Buffer.from(input, "base64") })).stdout,
      );
      assert.deepEqual(
        shown.files.find(({ path }) => path === "/key"),
        { path: "/key", mode: "0600", content: "private words" },
      );
    });
  }

  it("hides the secrets of the other provisioners", async () => {
    for (const provisioner of [
      { ...flex, tenantId: GUID, servicePrincipal: { clientId: GUID, clientSecret: 'a"hunter2-hunter2' } },
      { ...aks, proxy: { httpsProxy: "http://user:hunter2-hunter2@proxy:3128" } },
      { ...aks, extraConfig: { custom_search_domain_config: { realm_password: "hunter2-hunter2" } } },
    ]) {
      const { stdout } = await cli(["inspect", "-"], { input: renderCustomData({ ...sample, provisioner }) });
      assert.match(stdout, /config.json/);
      for (const secret of [TOKEN_SECRET, "hunter2-hunter2"]) assertHidden(stdout, secret);
    }
  });

  it("compares a blob with a spec, file by file, and tells of a changed secret without showing it", async () => {
    const blob = specFile(renderCustomData(sample));
    const changed = {
      ...withContract({ labels: { team: "web" }, bootstrapToken: "abcdef.fedcba9876543210" }),
      files: [{ ...sample.files[0], permissions: "0600" }],
    };
    const { code, stdout } = await cli(["diff", blob, saved(changed), "--exit-code"]);
    assert.equal(code, 1);
    for (const pattern of [
      /^- {2}team: ml\n\+ {2}team: web$/m,
      /90-gpu.conf\nmode 0644 -> 0600/,
      /bootstrap-kubeconfig\na secret changed/,
    ])
      assert.match(stdout, pattern);
    assert.doesNotMatch(stdout, /ca.crt\n|0123456789abcdef|fedcba98/);
    assert.deepEqual(JSON.parse((await cli(["diff", blob, SAMPLE_FILE, "--json"])).stdout), { changes: [] });
  });

  it("gives problems on standard error, or as JSON, with exit code 2", async () => {
    const file = specFile("distro: ubuntu\nfile: []\n");
    const plain = await cli(["validate", file]);
    assert.deepEqual(
      [plain.code, plain.stdout, plain.stderr],
      [2, "", `${file}:2: file: is not a known field; the nearest is "files"\n`],
    );
    const { valid, problems } = JSON.parse((await cli(["validate", file, "--json"])).stdout);
    assert.deepEqual([valid, problems[0].field, problems[0].line], [false, "file", 2]);
  });

  it("gives each warning a code in JSON", async () => {
    const files = ["/etc/sysctl.d/site", "/home/azureuser/a", "/mnt/a"].map(
      (path) => `  - { path: ${path}, content: a }\n`,
    );
    const { stdout } = await cli(["validate", specFile(`distro: ubuntu\nfiles:\n${files.join("")}`), "--json"]);
    const { valid, warnings } = JSON.parse(stdout);
    assert.deepEqual(
      [valid, warnings[0].line, ...warnings.map(({ code, field }) => `${code} ${field}`)],
      [true, 3, "no-effect files[0].path", "fails-first-boot files[1].path", "under-mount files[2].path"],
    );
  });

  it("refuses a wrong command line with the usage", async () => {
    for (const args of [
      [],
      ["hotfix"],
      ["render"],
      ["render", "a", "--nope"],
      ["apply", SAMPLE_FILE],
      ["apply", SAMPLE_FILE, "--root", ""],
      ["apply", SAMPLE_FILE, "--root", "--dry-run"],
      ["apply", SAMPLE_FILE, "--root", "-h"],
      ["apply", SAMPLE_FILE, "--root", scratch(), "--root", scratch()],
      ["render", SAMPLE_FILE, SAMPLE_FILE],
    ]) {
      const { code, stdout, stderr } = await cli(args);
      assert.deepEqual([code, stdout, /Usage: /.test(stderr)], [2, "", true], args.join(" "));
    }
  });

  it("has help with an example, and a version", async () => {
    assert.match(
      (await cli(["hotfix", "build", "--help"])).stdout,
      /--ignore <PATH>[^]*Example:\n {2}aks-bootstrap hotfix build/,
    );
    assert.equal((await cli(["--version"])).stdout.trim(), JSON.parse(read(TOP, "package.json")).version);
  });

  it("writes a first spec that is private and valid, and never over another", async () => {
    const kubeconfig = specFile(
      stringify({
        clusters: [
          { name: "a", cluster: { server: "https://a:443", "certificate-authority-data": btoa(contract.caCert) } },
        ],
      }),
    );
    const out = join(scratch(), "node.yaml");
    const init = () => cli(["init", "--kubeconfig", kubeconfig, "--out", out]);
    const { output } = await init();
    const { apiServer, bootstrapToken } = loadSpec(out).contract!;
    assert.deepEqual(
      [apiServer, modeOf(out), output.includes(bootstrapToken!), (await init()).code],
      ["https://a", 0o600, false, 2],
    );
    const [secret] = parseAllDocuments((await cli(["manifests", out])).stdout).map((document) => document.toJS());
    assert.equal(`${secret.stringData["token-id"]}.${secret.stringData["token-secret"]}`, bootstrapToken);
  });
});
