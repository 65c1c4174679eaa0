import assert from "node:assert/strict";
import { generateKeyPairSync } from "node:crypto";
import { renderCustomData } from "../../core";
import { maskText } from "../../core/basics/secret-text";
import { maskFragments } from "../../core/preview/secrets";
import { cli } from "../support/processes";
import { assertHidden, refusal, sample } from "../support/specs";

const SECRET = "hunter2Hunter2hunter2";
const KEY = generateKeyPairSync("ed25519").privateKey.export({ type: "pkcs8", format: "pem" }).toString();

describe("secrets that nobody marked", () => {
  const hidden = {
    "compact JSON": JSON.stringify({ aadClientSecret: SECRET }),
    "JSON with odd spacing": `{ "aadClientSecret"\n\t:\n "${SECRET}" }`,
    "a key in snake case": `{"client_secret":"${SECRET}"}`,
    "a key in capitals": `{"REALM-PASSWORD":"${SECRET}"}`,
    "a key with an escape": `{"client\\u0053ecret":"${SECRET}"}`,
    "a value with a quote": JSON.stringify({ password: `a"b\\${SECRET}` }),
    "JSON inside JSON": JSON.stringify({ config: JSON.stringify({ apiKey: SECRET }) }),
    "JSON inside a script": `curl -d '{"token":"${SECRET}"}' https://example.com`,
    "Docker's auth": JSON.stringify({ auths: { "example.com": { auth: SECRET } } }),
    "a password in a URL": `proxy=http://bob:${SECRET}@proxy:3128`,
    "a user with an @": `http://bob@corp.example:${SECRET}@proxy`,
    "a password with an @": `http://bob:p@${SECRET}@proxy/path`,
    "a password with a slash": `http://bob:a/${SECRET}@proxy`,
    "a URL with escaped slashes": `"http:\\/\\/bob:${SECRET}@proxy"`,
    "a token in place of a user": `https://${SECRET}@example.com/repo.git`,
    "a signature": `https://example.com/a?sv=1&sig=${SECRET}&se=2`,
    "a signature in XML": `https://example.com/a?sv=1&amp;sig=${SECRET}`,
    "a signature in Go's JSON": `"https://example.com/a?sv=1\\u0026sig=${SECRET}"`,
    "a signature in a shell word": `https://example.com/a\\?sv=1\\&sig\\=${SECRET}`,
    "a signature in another URL": `https://example.com/?to=${encodeURIComponent(`https://b/a?sv=1&sig=${SECRET}`)}`,
    "Amazon's signature": `https://example.com/a?X-Amz-Signature=${SECRET}`,
    "a private key": KEY.replace(/\n.*\n/, `\n${SECRET}\n`),
  };
  for (const [what, text] of Object.entries(hidden)) {
    it(`are hidden in ${what}`, () => {
      assertHidden(maskText(text), SECRET);
      assert.match(maskText(text), /\[secret\]/);
    });
  }

  it("are hidden by inspect, in every file", async () => {
    const files = Object.values(hidden).map((content, index) => ({ path: `/${index}`, content }));
    const { stdout } = await cli(["inspect", "-"], { input: renderCustomData({ ...sample, files }) });
    assert.match(stdout, /aadClientSecret/);
    assertHidden(stdout, SECRET);
  });

  it("are not seen in text that only looks like them", () => {
    for (const text of [
      '{"secretName":"tls","tokenFile":"/a","password":"","useToken":true}',
      "https://example.com:8443/a@b?design=1",
      "ssh://git@example.com/repo",
      'curl -d \'{"password":"${PASSWORD}"}\'',
    ])
      assert.equal(maskText(text), text);
  });

  it("are hidden in the error for a signed URL as a source", () => {
    for (const url of [`https://example.com/a?sv=1&sig=${SECRET}`, `https://example.com/a?code=${SECRET}`]) {
      const message = refusal(() => renderCustomData({ ...sample, files: [{ path: "/a", source: url }] }));
      assert.match(message, /^files\[0\].source: /);
      assertHidden(message, SECRET);
    }
  });
});

describe("what a user's command printed", () => {
  const lines = Array.from({ length: 40 }, (_, index) => btoa(`line ${index * 7919} of a long and private key`));
  const secret = lines.join("\n");

  for (const [what, output] of Object.entries({
    "its last lines": lines.slice(-20).join("\n"),
    "a cut in the middle of a line": secret.slice(-100),
    "numbered lines": lines.map((line, index) => `${index}: ${line}`).join("\n"),
    "refolded lines": lines.join("").replace(/.{30}/g, "$&\n"),
    base64: btoa(secret).slice(101, 400),
  })) {
    it(`shows no part of a secret in ${what}`, () => {
      const masked = maskFragments(`before\n${output}\nafter`, [secret]);
      assert.doesNotMatch(masked.replace(/before|after|\[secret\]/g, " "), /[A-Za-z0-9+/]{8}/);
      assert.match(masked, /^before\n[^]*\nafter$/);
    });
  }

  it("shows no short word of a secret either", () => {
    assert.equal(
      maskFragments("login failed: pw42 is wrong", ["check --password pw42"]),
      "login failed: [secret] is wrong",
    );
  });
});
