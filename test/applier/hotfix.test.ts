import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import fs from "node:fs";
import { createServer } from "node:http";
import { connect } from "node:net";
import { join } from "node:path";
import fc from "fast-check";
import { renderCustomData } from "../../core";
import { toDelta } from "../../core/hotfix/delta";
import { EMPTY_PLAN, textFile } from "../../core/plan/plan";
import { encodePlan } from "../../core/plan/stream";
import { atEnd } from "../support/cleanup";
import { exists, FIXTURES, linksOf, read, scratch, snapshot, STATE, TOP, write } from "../support/files";
import { DISTROS, image, IMAGE, payloadFile, Repo, script } from "../support/hotfixes";
import { applyStream, boot, OS_RELEASE, ownedBy, SCRIPTS, streamOf } from "../support/node";
import { cli, must } from "../support/processes";
import { assertHidden, contract, refusal } from "../support/specs";
import { staticHost } from "../support/static-host";

const CONTRACT = "/etc/aks-bootstrap/bootstrap.yaml";
const lastWord = (root: string, name = "provision.sh") => /echo (\w+)\n$/.exec(read(root, SCRIPTS, name))?.[1];
const faults = (fault: string, at: number) => ({
  BASH_ENV: join(TOP, "test/support/faults.bash"),
  FAULT: fault,
  FAULT_AT: String(at),
  FAULT_LOG: join(scratch({ log: "" }), "log"),
});

describe("a hotfix on a node", () => {
  let repo: Repo, host;
  const byUrl = (hotfix = {}, rest = {}) =>
    repo.spec({ delivery: "url", url: host.url, timeoutSeconds: 1, ...hotfix }, rest);
  const trusting = () => ({ CURL_CA_BUNDLE: host.certFile });

  before(async () => {
    repo = new Repo().fixEverything();
    await repo.build();
    host = await staticHost(repo.channel);
  });
  beforeEach(() => Object.assign(host, { mood: () => "up", requests: [] }));

  for (const delivery of ["inline", "delta", "url"]) {
    const specFor = (rest) => (delivery === "url" ? byUrl({}, rest) : repo.spec({ delivery }, rest));

    it(`upstream fault 7, ACL and Flatcar get no hotfix: ${delivery} reaches all five distros`, async () => {
      for (const distro of DISTROS) {
        const root = scratch(image(distro));
        const expected = JSON.parse(JSON.stringify(snapshot(root)).replaceAll("echo old", "echo fixed"));
        assert.equal((await boot(root, specFor({ distro }), trusting())).code, 0);
        assert.deepEqual(snapshot(root), expected);
      }
    });

    it(`upstream fault 6, a custom image's own script is overwritten: not by ${delivery}`, async () => {
      const root = scratch({ ...image(), [`${SCRIPTS}/provision_start.sh`]: "echo mine\n" });
      await boot(root, specFor({ customImage: true }), trusting());
      assert.deepEqual([lastWord(root), lastWord(root, "provision_start.sh")], ["fixed", "mine"]);
    });
  }

  it("upstream fault 1, an earlier download is applied again: not after a failed one", async () => {
    const root = scratch(image());
    await boot(root, byUrl(), trusting());
    assert.equal(lastWord(root), "fixed");
    host.mood = () => "down";
    const { code } = await boot(write(root, image()), byUrl({}, { contract }), trusting());
    assert.deepEqual([code, lastWord(root), exists(root, CONTRACT)], [0, "old", true]);
  });

  it("upstream fault 2, a file is synced before its mode is set: here the mode comes first", async () => {
    const env = faults("none", 0);
    await boot(scratch(image()), repo.spec(), env);
    const steps = read(env.FAULT_LOG)
      .split("\n")
      .map((line) => line.split(" ")[0]);
    assert.deepEqual(steps.filter((tool) => /chmod|sync|mv/.test(tool)).slice(0, 3), ["chmod", "sync", "mv"]);
    assert.equal(steps.lastIndexOf("chmod"), steps.indexOf("chmod"));
  });

  it("upstream fault 4, a failed rollback fails open: here it stops, reports, and is mended", async () => {
    const root = scratch(image());
    // The ledger's rename may come first, and the fault is to strike a script.
    const breakRenames = `mv() { case $1$2 in -ft*${STATE}) ;; -ft*) command mv -ft "$2" "$4"; return 1;; -fT*) return 1;; esac; command mv "$@"; }`;
    const spec = repo.spec({}, { contract });
    const failed = await boot(root, spec, { BASH_ENV: join(scratch({ env: breakRenames }), "env") });
    assert.deepEqual(
      [failed.code, exists(root, CONTRACT), exists(root, SCRIPTS, "provision.complete")],
      [4, false, true],
    );
    const { ExitCode, Error: reason } = JSON.parse(read(root, "/var/log/azure/aks/provision.json"));
    assert.equal(ExitCode, "4");
    const [, backup] = /its backup is ([^\s;]+)/.exec(reason)!;
    assert.equal(read(root, backup), script("cse_main.sh"));

    assert.equal((await boot(root, spec)).code, 0);
    assert.deepEqual([lastWord(root), exists(root, CONTRACT)], ["fixed", true]);
    assert.deepEqual(
      [exists(root, SCRIPTS, "provision.complete"), exists(root, "/var/log/azure/aks/provision.json")],
      [false, false],
    );
  });

  it("skips a missing destination, and applies the rest", async () => {
    const root = scratch(image());
    fs.rmSync(`${root}${SCRIPTS}/provision_configs.sh`);
    await boot(root, repo.spec());
    assert.deepEqual([lastWord(root), exists(root, SCRIPTS, "provision_configs.sh")], ["fixed", false]);
    assert.match(read(root, STATE, "status"), /^skipped\t.*provision_configs.sh\tnot on this image$/m);
  });

  for (const [what, tree] of Object.entries({
    "a newer image": { "/etc/aks-bootstrap/image-version": "\ufeff202609.01.0\r\n" },
    "an image that has the fix": { "/etc/aks-bootstrap/image-version": "202608.04.01\n" },
    "an image whose version is garbled": { "/etc/aks-bootstrap/image-version": "202608.4.0\n" },
    "an image whose controller says so": {
      [`${SCRIPTS}/aks-node-controller`]: ["#!/bin/sh\necho 202609.01.0\n", 0o755],
      "/etc/aks-bootstrap/image-version": IMAGE,
    },
    "another distro": { "/etc/os-release": OS_RELEASE.azurelinux },
    "a distro that is only like it": { "/etc/os-release": "ID=pop\nID_LIKE=ubuntu\n#ID=ubuntu\n" },
  })) {
    it(`skips ${what}, and stops there when required`, async () => {
      const [open, closed] = [scratch({ ...image(), ...tree }), scratch({ ...image(), ...tree })];
      const skipped = await boot(open, repo.spec({}, { contract }));
      assert.deepEqual([skipped.code, lastWord(open), exists(open, CONTRACT)], [0, "old", true]);
      assert.match(skipped.output, /skipped\thotfix\tnone fits/);
      assert.deepEqual(
        [(await boot(closed, repo.spec({ required: true }, { contract }))).code, exists(closed, CONTRACT)],
        [2, false],
      );
    });
  }

  it("chooses by the host's own distro when it is sent whole, through a linked os-release", async () => {
    const root = scratch({ ...image("flatcar"), "/usr/share/os-release": OS_RELEASE.flatcar });
    fs.rmSync(`${root}/etc/os-release`);
    fs.symlinkSync("/usr/share/os-release", `${root}/etc/os-release`);
    await applyStream(root, streamOf(repo.spec({ delivery: "delta" })));
    assert.equal(read(root, SCRIPTS, "provision_source_distro.sh"), script("flatcar/cse_helpers_flatcar.sh", "fixed"));
  });

  it("does not undo, at boot, a newer hotfix that came over SSH", async () => {
    const root = scratch(image());
    await boot(root, repo.spec());
    const newer = payloadFile({ path: `${SCRIPTS}/provision.sh`, content: "echo newer\n" });
    await applyStream(root, streamOf({ hotfix: { path: newer } }, ownedBy("ssh")));
    for (const spec of [repo.spec(), repo.spec({ required: true }, { contract })]) {
      assert.deepEqual([(await boot(root, spec)).code, lastWord(root)], [0, "newer"]);
    }
  });

  describe("as a delta", () => {
    it("applies nothing if one file is not the expected one, and says which", async () => {
      const root = scratch({ ...image(), [`${SCRIPTS}/provision_start.sh`]: "echo odd\n" });
      const { code, output } = await boot(root, repo.spec({ delivery: "delta" }));
      assert.deepEqual([code, lastWord(root)], [0, "old"]);
      assert.match(output, /refused\t.*provision_start.sh\tnot the file that the delta was made for/);
    });

    it("mends the mode of a file that is already fixed", async () => {
      const root = scratch({ ...image(), [`${SCRIPTS}/provision.sh`]: [script("cse_main.sh", "fixed"), 0o600] });
      await boot(root, repo.spec({ delivery: "delta" }));
      assert.equal(snapshot(root)[`${SCRIPTS}/provision.sh`], `744 ${script("cse_main.sh", "fixed")}`);
    });

    it("enables a unit by the lines that the delta keeps", async () => {
      const [path, unit] = ["/etc/systemd/system/a.service", (word) => `[Install]\nWantedBy=b.target\n# ${word}\n`];
      const root = scratch({ [path]: unit("old") });
      const files = [toDelta(textFile(path, "0644", unit("fixed")), Buffer.from(unit("old")))];
      await applyStream(root, encodePlan({ ...EMPTY_PLAN, files, units: [{ name: "a.service", state: "enable" }] }));
      assert.deepEqual(linksOf(root), { "/etc/systemd/system/b.target.wants/a.service": path });
    });

    it("reproduces any target, with or without a final newline; binary files travel whole", async () => {
      const line = fc.constantFrom("a", "b", "", "|", "1|2|", "\\", "%b", "\t", "\r", "é", "-n", "*", " ", "\\c");
      const text = fc
        .tuple(fc.array(line, { maxLength: 12 }), fc.constantFrom("", "\n"))
        .map(([lines, end]) => Buffer.from(lines.join("\n") + end));
      const binary = fc.uint8Array().map((bytes) => Buffer.from([0, ...bytes]));
      const content = fc.oneof({ arbitrary: text, weight: 9 }, binary);
      const property = fc.asyncProperty(
        fc.array(fc.tuple(content, content), { minLength: 20, maxLength: 20 }),
        async (pairs) => {
          const treeOf = (side) => Object.fromEntries(pairs.map((pair, index) => [`/${index}`, pair[side]]));
          const files = pairs.map(([old, wanted], index) =>
            toDelta({ path: `/${index}`, mode: "0644", kind: "file", content: wanted }, old),
          );
          pairs.forEach(([old, wanted], index) =>
            assert.equal("steps" in files[index], !old.includes(0) && !wanted.includes(0) && wanted.length > 0),
          );
          const root = scratch(treeOf(0));
          const { output } = await applyStream(root, encodePlan({ ...EMPTY_PLAN, files }));
          assert.deepEqual(snapshot(root), snapshot(scratch(treeOf(1))), output);
        },
      );
      await fc.assert(property, { seed: 3, numRuns: 25 });
    });
  });

  describe("by url", () => {
    for (const mood of ["down", "slow", "wrong"]) {
      it(`leaves the image's scripts when the host is ${mood}, after three tries, and leaks no signature`, async () => {
        host.mood = () => mood;
        const root = scratch(image());
        const { code, output } = await boot(
          root,
          byUrl({ url: `${host.url}/?sv=1&sig=very%2Bsecret-signature` }, { contract }),
          trusting(),
        );
        assert.deepEqual([code, lastWord(root), exists(root, CONTRACT)], [0, "old", true]);
        assert.deepEqual(host.requests, Array(3).fill("/202608.04.1/ubuntu.plan?sv=1&sig=very%2Bsecret-signature"));
        assertHidden(output + read(root, STATE, "status"), "secret-signature");
      });
    }

    it("trusts no unknown CA", async () => {
      const root = scratch(image());
      assert.equal((await boot(root, byUrl({ required: true }))).code, 2);
      assert.deepEqual([lastWord(root), host.requests], ["old", []]);
    });

    it("goes through the spec's proxy, or the image's, and keeps the URL out of curl's arguments", async () => {
      let tunnels = 0;
      const proxy = createServer().on("connect", (request, socket) => {
        tunnels++;
        socket.write("HTTP/1.1 200 OK\r\n\r\n");
        socket
          .on("error", () => {})
          .pipe(connect(Number(request.url.split(":")[1]), "127.0.0.1").on("error", () => {}))
          .pipe(socket);
      });
      await once(proxy.listen(0, "127.0.0.1"), "listening");
      atEnd(() => proxy.close());
      const address = `http://127.0.0.1:${proxy.address().port}`;
      const spy = scratch({
        curl: [`#!/bin/sh\necho "$@" >>"$0.args"\nexec ${await must("bash", ["-c", "type -P curl"])} "$@"\n`, 0o755],
      });
      const env = { ...trusting(), PATH: `${spy}:${process.env.PATH}`, no_proxy: "", NO_PROXY: "" };
      const roots = [scratch(image()), scratch({ ...image(), "/etc/environment": `A=1\nHTTPS_PROXY="${address}"\n` })];
      await boot(roots[0], byUrl({ proxy: address }), env);
      await boot(roots[1], byUrl(), env);
      assert.deepEqual([tunnels, ...roots.map((root) => lastWord(root))], [2, "fixed", "fixed"]);
      assert.doesNotMatch(read(spy, "curl.args"), /127\.0\.0\.1/);
    });

    it("does not grow with the fix", async () => {
      const large = new Repo().commit({ "cse_main.sh": randomBytes(200_000).toString("hex") });
      await large.build();
      const size = renderCustomData(large.spec({ delivery: "url", url: host.url })).length;
      assert.ok(Math.abs(size - renderCustomData(byUrl()).length) < 40);
      assert.match(
        refusal(() => renderCustomData(large.spec())),
        /hotfix \/opt\/azure\/containers\/provision.sh/,
      );
    });

    it("follows the hosted channel: to a newer fix, a first fix and a retirement, and else to the pin", async () => {
      const hosted = new Repo();
      await hosted.build();
      const live = await staticHost(hosted.channel);
      const pinned = scratch();
      const wordAfter = async (path) => {
        const root = scratch(image());
        const spec = hosted.spec({ path, delivery: "url", url: live.url, follow: true, required: true });
        assert.equal((await boot(root, spec, { CURL_CA_BUNDLE: live.certFile })).code, 0);
        return lastWord(root);
      };
      const unpinned = scratch();
      fs.cpSync(hosted.channel, unpinned, { recursive: true });
      await hosted.fix("first", "cse_main.sh").build();
      fs.cpSync(hosted.channel, pinned, { recursive: true });
      await hosted.fix("second", "cse_main.sh").build();
      assert.deepEqual([await wordAfter(unpinned), await wordAfter(pinned)], ["second", "second"]);
      live.mood = (path) => (path === "/index.txt" ? "down" : "up");
      assert.equal(await wordAfter(pinned), "first");
      live.mood = () => "up";
      await hosted.retire();
      assert.equal(await wordAfter(pinned), "old");
    });
  });

  describe("by `hotfix apply`", () => {
    const apply = (path, root, ...flags) => cli(["hotfix", "apply", path, "--root", root, ...flags]);

    it("takes a channel with the root's version or the flag's, and asks when there is neither", async () => {
      const root = scratch(image("osguard"));
      const asked = await apply(repo.channel, root);
      assert.deepEqual([asked.code, lastWord(root)], [2, "old"]);
      assert.match(asked.stderr, /--image-version/);
      await apply(repo.channel, root, "--image-version", IMAGE, "--custom-image");
      assert.deepEqual([lastWord(root), lastWord(root, "provision_start.sh")], ["fixed", "old"]);
      await apply(
        repo.channel,
        write(root, { "/etc/aks-bootstrap/image-version": IMAGE }),
        "--image-version",
        "202501.01.0",
      );
      assert.equal(lastWord(root, "provision_start.sh"), "fixed");
    });

    it("neither detects a distro nor opens a file for an inactive package", async () => {
      const pack = scratch({ active: "false\r\n", "rendered_nodecustomdata_ubuntu.yml": "{{ not yaml" });
      const root = join(scratch(), "missing");
      assert.deepEqual([(await apply(pack, root)).code, exists(root)], [0, false]);
    });
  });

  it("still delivers from a version 1 channel, in every way", async () => {
    const channel = join(FIXTURES, "formats/channel-v1");
    const old = await staticHost(channel);
    for (const hotfix of [
      {},
      { delivery: "delta" },
      { delivery: "url", url: old.url },
      { delivery: "url", url: old.url, follow: true },
    ]) {
      const root = scratch(image());
      await boot(root, repo.spec({ path: channel, ...hotfix }), { CURL_CA_BUNDLE: old.certFile });
      assert.equal(lastWord(root), "fixed", JSON.stringify(hotfix));
    }
  });
});
