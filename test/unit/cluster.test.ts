import assert from "node:assert/strict";
import { stringify } from "yaml";
import { bootstrapManifests, contractFromKubeconfig } from "../../core";
import { formatProblem } from "../../core/basics/problems";
import { contract, refusal, warningsOf, withContract } from "../support/specs";

const cluster = (name, more = {}) => ({
  name,
  cluster: { server: `https://${name}:443`, "certificate-authority-data": btoa(contract.caCert), ...more },
});
const kubeconfig = {
  clusters: [cluster("one", { "tls-server-name": "unused" }), cluster("two")],
  users: [{ name: "admin", user: { token: "an-admin-credential" } }],
  contexts: [{ name: "main", context: { cluster: "two", user: "admin" } }],
  "current-context": "main",
};
const TWO = { apiServer: "https://two", caCert: contract.caCert };

function read(text: string) {
  const warnings = [];
  return [contractFromKubeconfig(text, { onWarning: (warning) => warnings.push(formatProblem(warning)) }), warnings];
}

describe("a kubeconfig", () => {
  it("gives a contract from its current context, plain or in base64, without the admin's credential", () => {
    for (const text of [stringify(kubeconfig), btoa(stringify(kubeconfig))]) assert.deepEqual(read(text), [TWO, []]);
  });

  it("is never refused for an entry that is not used", () => {
    const odd = {
      ...kubeconfig,
      clusters: [{ name: "bare" }, null, { cluster: "text" }, cluster("two")],
      contexts: [
        { name: "half", context: { namespace: "a" } },
        { name: "none", context: null },
        ...kubeconfig.contexts,
      ],
      users: [{ user: { token: ["a list"] } }, { name: "admin", user: null }],
    };
    assert.deepEqual(read(stringify(odd)), [TWO, []]);
    assert.deepEqual(read(stringify({ ...kubeconfig, users: null })), [TWO, []]);
  });

  for (const field of ["tls-server-name", "proxy-url"]) {
    it(`warns that nodes do not get its ${field}`, () => {
      const [, warnings] = read(stringify({ clusters: [cluster("two", { [field]: "other" })] }));
      assert.match(
        warnings.join("\n"),
        new RegExp(`^kubeconfig:\\d+: clusters\\[0\\].cluster.${field}: is not passed on to nodes`),
      );
    });
  }

  it("gives onWarning a notice, with its code and its place", () => {
    const notices = [];
    const text = stringify({ clusters: [cluster("two", { "proxy-url": "other" })] });
    contractFromKubeconfig(text, { onWarning: ({ message: _message, ...rest }) => notices.push(rest) });
    const [path, line] = [
      ["clusters", 0, "cluster", "proxy-url"],
      text.split("\n").findIndex((each) => each.includes("proxy-url")) + 1,
    ];
    assert.deepEqual(notices, [{ level: "warning", code: "not-passed-on", path, file: "kubeconfig", line }]);
  });

  it("leads to a warning when its server is on loopback", () => {
    for (const apiServer of ["127.0.0.1:6443", "localhost", "https://[::1]:6443", "0.0.0.0:6443"])
      assert.match(warningsOf(withContract({ apiServer })).join(), /^contract.apiServer: is a loopback address/);
    assert.deepEqual(warningsOf(withContract({ apiServer: "localhost.example.com" })), []);
  });

  it("is not guessed at", () => {
    assert.match(
      refusal(() => contractFromKubeconfig(stringify({ ...kubeconfig, "current-context": "" }))),
      /use-context/,
    );
    const linked = { clusters: [{ name: "a", cluster: { server: "https://a", "certificate-authority": "/ca" } }] };
    assert.match(
      refusal(() => contractFromKubeconfig(stringify(linked))),
      /--flatten/,
    );
  });
});

describe("a token's manifests", () => {
  it("are not shared by two tokens", () => {
    const [first, second] = ["aaaaaa", "bbbbbb"].map((id) =>
      bootstrapManifests(`${id}.0123456789abcdef\n`, { expiry: "2030-01-01" }),
    );
    assert.equal(new Set([...first, ...second].map(({ metadata }) => metadata.name)).size, 8);
    assert.equal(first[0].stringData.expiration, "2030-01-01T00:00:00Z");
    assert.doesNotMatch(
      refusal(() => bootstrapManifests("not-a-token")),
      /not-a-token/,
    );
  });

  it("have AKS's label and the flex agent's group, and no binding that reads Secrets", () => {
    const [secret, ...bindings] = bootstrapManifests(contract.bootstrapToken!);
    assert.deepEqual(
      [secret.metadata.labels, secret.stringData["auth-extra-groups"]],
      [
        { "kubernetes.azure.com/managedby": "aks" },
        "system:bootstrappers:aks-bootstrap,system:bootstrappers:aks-flex-node",
      ],
    );
    assert.ok(bindings.every(({ roleRef }) => roleRef.name !== "system:node"));
    assert.doesNotMatch(JSON.stringify(bootstrapManifests(contract.bootstrapToken!, { flexAgent: false })), /flex/);
  });
});
