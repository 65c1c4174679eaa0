// Owners, units and actions under a root folder, where nothing starts and nothing runs.
import assert from "node:assert/strict";
import fs from "node:fs";
import { exists, foldersOf, link, linksOf, OTHER_OWNER, OUR_OWNER, ownerOf, scratch, snapshot } from "../support/files";
import { applyStream, ownedBy, streamOf } from "../support/node";

const UNITS = "/etc/systemd/system";
const [UID, GID] = OTHER_OWNER.split(":");
const ACCOUNTS = {
  "/etc/passwd": `apps:x:1:1::/:/bin/sh\napp:x:${UID}:${GID}::/:/bin/sh\n`,
  "/etc/group": `staff:x:${GID}:\n`,
};

const apply = (root: string, spec, options = {}) => applyStream(root, streamOf(spec, ownedBy("me")), options);
const said = ({ lines }, action: string) =>
  lines.filter((line) => line.action === action && !line.code?.startsWith("first")).map(({ subject }) => subject);
const chown = (path: string, ids: string) => fs.chownSync(path, ...ids.split(":").map(Number));

describe("a file's owner", () => {
  it("is found by name or number in the root's own accounts, and is drift when it changes", async () => {
    const root = scratch(ACCOUNTS);
    const files = ["app", "app:staff", `${UID}:staff`, OTHER_OWNER].map((owner, index) => ({
      path: `/${index}`,
      content: "",
      owner,
    }));
    assert.equal((await apply(root, { files })).code, 0);
    assert.deepEqual(new Set(files.map(({ path }) => ownerOf(root, path))), new Set([OTHER_OWNER]));

    chown(`${root}/1`, `${UID}:${process.getgid!()}`);
    const drift = said(await apply(root, { files }, { mode: "dry-run" }), "applied");
    assert.deepEqual(drift, OTHER_OWNER === OUR_OWNER ? [] : ["/1"]);
  });

  it("is refused, before anything is written, when the account does not exist", async () => {
    for (const owner of ["ap", "nobody:staff", "app:nogroup"]) {
      const root = scratch(ACCOUNTS);
      const { code, lines } = await apply(root, {
        files: [
          { path: "/a", content: "" },
          { path: "/b", content: "", owner },
        ],
      });
      assert.deepEqual([code, lines[0].code, exists(root, "a")], [2, "no-account", false]);
    }
  });

  it("stays when a file is replaced, and a wider mode that nobody chose is reported", async () => {
    const root = scratch({ "/default": ["old", 0o640], "/chosen": ["old", 0o640], "/narrower": ["old", 0o666] });
    chown(`${root}/default`, OTHER_OWNER);
    const files = [{ path: "/default" }, { path: "/chosen", permissions: "0644" }, { path: "/narrower" }];
    const { lines } = await apply(root, { files: files.map((file) => ({ ...file, content: "new" })) });
    assert.deepEqual([ownerOf(root, "default"), snapshot(root)["/default"]], [OTHER_OWNER, "644 new"]);
    assert.deepEqual(
      lines.filter(({ action }) => action === "warning").map(({ subject, reason }) => `${subject}: ${reason}`),
      ["/default: its mode widens from 640 to 644; set permissions to keep it"],
    );
  });
});

describe("units under a root folder", () => {
  it("are enabled by the links that their [Install] sections name, and leave none behind", async () => {
    const root = scratch({
      "/usr/lib/systemd/system/image.service":
        "[Install]\r\nWantedBy = a.target b.target\r\nAlso=image.socket\r\nAlias=other.service",
      "/usr/lib/systemd/system/image.socket":
        "[Install]\n#WantedBy=no.target\nRequiredBy=c.target\nAlso=image.service\n",
    });
    const folders = foldersOf(root);
    const units = [
      { name: "image.service", enabled: true },
      { name: "worker@.service", content: "[Install]\nWantedBy=a.target\n" },
      { name: "worker@1.service", enabled: true },
      { name: String.raw`var-lib-my\x2ddata.mount`, content: "[Mount]\n[Install]\nWantedBy=a.target\n", enabled: true },
    ];
    assert.equal((await apply(root, { units })).code, 0);
    assert.deepEqual(linksOf(root + UNITS), {
      "/a.target.wants/image.service": "/usr/lib/systemd/system/image.service",
      "/b.target.wants/image.service": "/usr/lib/systemd/system/image.service",
      "/other.service": "/usr/lib/systemd/system/image.service",
      "/c.target.requires/image.socket": "/usr/lib/systemd/system/image.socket",
      "/a.target.wants/worker@1.service": `${UNITS}/worker@.service`,
      [`/a.target.wants/${units[3].name}`]: `${UNITS}/${units[3].name}`,
    });
    assert.deepEqual(said(await apply(root, { units }), "applied"), []);
    await apply(root, {});
    assert.deepEqual([linksOf(root), foldersOf(root)], [{}, folders]);
  });

  it("are refused when they are missing or masked, unless the mask is to go; and the mask comes back", async () => {
    const mask = { [`${UNITS}/a.service`]: "/dev/null" };
    const content = "[Install]\nWantedBy=x.target\n";
    const root = link(scratch({ "/lib/systemd/system/a.service": content }), mask);
    for (const unit of [{ name: "missing.service" }, { name: "a.service" }, { name: "a.service", content }]) {
      assert.equal((await apply(root, { units: [{ ...unit, enabled: true }] })).code, 2);
    }
    for (const own of [{}, {}, { content }, {}]) {
      const { code, output } = await apply(root, {
        units: [{ name: "a.service", enabled: true, masked: false, ...own }],
      });
      assert.equal(code, 0, output);
      assert.deepEqual(Object.keys(linksOf(root)), [`${UNITS}/x.target.wants/a.service`], output);
    }
    await apply(root, {});
    assert.deepEqual(linksOf(root), mask);
  });
});

describe("a unit of the host's", () => {
  const install = (more = "") => `[Install]\nWantedBy=x.target\n${more}`;

  it("is enabled from its own file when our mask or our content goes in the same change", async () => {
    const root = scratch({ [`${UNITS}/a.service`]: install() });
    for (const before of [{ masked: true }, { enabled: true, content: "[Install]\nWantedBy=ours.target\n" }]) {
      await apply(root, { units: [{ name: "a.service", ...before }] });
      assert.equal((await apply(root, { units: [{ name: "a.service", enabled: true }] })).code, 0);
      assert.deepEqual(linksOf(root + UNITS), { "/x.target.wants/a.service": `${UNITS}/a.service` });
    }
  });

  it("does not bring along, by Also=, one that is missing or that the spec turns off", async () => {
    const others = { "/lib/systemd/system/off.service": install(), "/lib/systemd/system/masked.service": install() };
    const root = scratch({
      "/lib/systemd/system/a.service": install("Also=off.service masked.service missing.service"),
      ...others,
    });
    const units = [
      { name: "a.service", enabled: true },
      { name: "off.service", enabled: false },
      { name: "masked.service", masked: true },
    ];
    assert.equal((await apply(root, { units })).code, 0);
    assert.deepEqual(Object.keys(linksOf(root + UNITS)).sort(), ["/masked.service", "/x.target.wants/a.service"]);
  });
});

describe("actions under a root folder", () => {
  it("are each reported as skipped, and none runs", async () => {
    const root = scratch();
    const onChange = { run: `touch ${root}/ran`, restart: ["a.service"], reload: ["b.service"], reboot: true };
    const files = [
      { path: "/a", content: "", onChange },
      { path: "/etc/sysctl.d/a.conf", content: "net.core.somaxconn = 1\n" },
    ];
    assert.deepEqual(said(await apply(root, { files }), "skipped"), [
      "drain",
      "apply sysctls",
      "onChange.run of /a",
      "a.service",
      "b.service",
      "reboot",
    ]);
    assert.deepEqual([exists(root, "ran"), said(await apply(root, { files }), "skipped")], [false, []]);
  });
});
