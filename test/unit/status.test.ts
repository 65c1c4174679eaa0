// `aks-bootstrap status`, and how a kubeconfig's faults are told. The server here only plays back answers.
import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:https";
import { stringify } from "yaml";
import { accessOf } from "../../core/cluster/kubeconfig";
import { compile } from "../../core/compile/compile";
import { configDigest } from "../../core/compile/contract";
import { decodePlan, encodePlan } from "../../core/plan/stream";
import { selfSigned } from "../support/certificates";
import { scratch } from "../support/files";
import { cli } from "../support/processes";
import { assertHidden, contract } from "../support/specs";

const SECRET = "the-users-credential";

describe("aks-bootstrap status", () => {
  const { key, cert } = selfSigned();
  let answer;
  const server = createServer({ key, cert }, (request, response) => {
    const [code, body] = answer(request);
    response.writeHead(code, { "content-type": "application/json" }).end(JSON.stringify(body));
  });
  before(() => once(server.listen(0, "127.0.0.1"), "listening"));
  after(() => server.close());

  function status(user, cluster = { "certificate-authority": "ca.crt" }, edit = (text: string) => text) {
    const config = stringify({
      clusters: [{ name: "c", cluster: { server: `https://127.0.0.1:${server.address().port}`, ...cluster } }, {}],
      users: [{ name: "u", user }],
      contexts: [{ name: "x", context: { cluster: "c", user: "u" } }],
      "current-context": "x",
    });
    return cli(["status", "--json", "--kubeconfig", `${scratch({ config: edit(config), "ca.crt": cert })}/config`]);
  }

  it("reads every page, and tries again while the server is busy", async () => {
    const pages = [
      [200, { metadata: { continue: "more" }, items: [{ metadata: { name: "a" } }] }],
      [503, {}],
      [200, { items: [{ metadata: { name: "b" } }] }],
    ];
    const asked = [];
    answer = ({ url, headers }) => asked.push([url.includes("continue=more"), headers.authorization]) && pages.shift();
    const { stdout } = await status({ token: SECRET });
    assert.deepEqual(
      JSON.parse(stdout).nodes.map(({ name }) => name),
      ["a", "b"],
    );
    assert.deepEqual(
      asked,
      [false, true, true].map((isLater) => [isLater, `Bearer ${SECRET}`]),
    );
  });

  const plugin = (script: string) => ({
    exec: { command: "sh", args: ["-c", script], env: [{ name: "S", value: SECRET }] },
  });
  const FAULTS = {
    "a credential that is refused": [
      () => status({ token: SECRET }),
      1,
      /does not accept the kubeconfig's credentials/,
    ],
    "a server that is not trusted": [() => status({ token: SECRET }, {}), 1, /self-signed certificate/],
    "a plugin that is missing": [
      () => status({ exec: { command: "no-such-kubelogin" } }),
      1,
      /no-such-kubelogin ENOENT/,
    ],
    "a plugin that fails": [() => status(plugin("echo no login for $S >&2; exit 1")), 1, /no login for \[secret\]/],
    "a plugin that prints a bare token": [() => status(plugin("echo $S")), 1, /did not answer in JSON/],
    "broken YAML": [
      () => status({ token: SECRET }, {}, (text) => text.replace(SECRET, `"${SECRET}`)),
      2,
      /config:\d+: /,
    ],
  };
  for (const [fault, [run, code, message]] of Object.entries(FAULTS)) {
    it(`names ${fault}, and shows no secret`, async () => {
      answer = () => [401, { message: "Unauthorized" }];
      const result = await run();
      assert.match(result.stderr, message);
      assert.equal(result.code, code);
      assertHidden(result.output, SECRET);
    });
  }
});

describe("a kubeconfig that is handed to the client", () => {
  it("keeps its switches as booleans, and all else as it was typed", () => {
    const { minified } =
      accessOf(`clusters: [{name: c, cluster: {server: "https://c", insecure-skip-tls-verify: False}}]
contexts: [{name: x, context: {cluster: c, user: u}}]
current-context: x
users: [{name: u, user: {exec: {args: [0123, true], provideClusterInfo: false}}}]`);
    const { clusters, users } = JSON.parse(minified);
    assert.equal(clusters[0].cluster["insecure-skip-tls-verify"], false);
    assert.deepEqual(users[0].user.exec, { args: ["0123", "true"], provideClusterInfo: false });
  });
});

describe("a config's digest", () => {
  const planOf = (file, more = {}) =>
    compile({ distro: "ubuntu", files: [{ path: "/a", content: "1", ...file }], ...more }).plan;
  const digestOf = (plan) => configDigest(plan, undefined);

  it("is the same for a stored plan, and changes with a file's content, mode or owner", () => {
    const plans = [{}, { content: "2" }, { permissions: "0600" }, { owner: "root:adm" }].map((file) => planOf(file));
    assert.deepEqual(
      plans.map((plan) => digestOf(decodePlan(encodePlan(plan)))),
      plans.map(digestOf),
    );
    assert.equal(new Set(plans.map(digestOf)).size, plans.length);
  });

  it("depends on a secret file only if a token salts it", () => {
    const count = (more) =>
      new Set(["1", "2"].map((content) => configDigest(planOf({ content, secret: true }, more), more.contract))).size;
    assert.deepEqual([count({}), count({ contract })], [1, 2]);
  });
});
