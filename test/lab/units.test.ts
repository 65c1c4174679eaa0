// What the applier does to units, on real systemd.
import assert from "node:assert/strict";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { selfSigned } from "../support/certificates";
import { exists, read, STATE, TOP, write } from "../support/files";
import { checkedBy, ownedBy, streamOf } from "../support/node";
import { until } from "../support/processes";
import { RELEASE, savedTree } from "../support/release";
import { checkStepOf, cut } from "../support/sweep";
import { applyOn, planOf, restarts, stateOf, UNITS } from "./applier";
import { Guest, NO_CLOUD_INIT, service } from "./guest";

const daemon = (command = "true") => service(`${command}; exec sleep infinity`, "Type=simple");
const timer = "[Timer]\nOnCalendar=yearly\nUnit=running.service\n[Install]\nWantedBy=timers.target\n";
const enables = (...names: string[]) => ({ units: names.map((name) => ({ name, state: "enable" })) });
const [ME, LEAVING] = [ownedBy("me"), ownedBy("me", { isLeaving: true })];

describe("the applier's units", () => {
  afterEach(Guest.stopAll);
  const boot = (tree, ...enabled) => {
    const guest = new Guest({ ...NO_CLOUD_INIT, ...tree });
    return (enabled.length > 0 ? guest.enable(...enabled) : guest).boot();
  };

  it("are left as enabled and as active as they were found, by a rollback and by a release", async () => {
    const names = ["on.service", "stopped.service", "started.service", "off.service"];
    const guest = await boot(Object.fromEntries(names.map((name) => [`${UNITS}/${name}`, daemon()])), "on", "stopped");
    await guest.sh("systemctl stop stopped; systemctl start started");
    const found = await stateOf(guest, ...names);
    assert.deepEqual(found, ["enabled active", "enabled inactive", "disabled active", "disabled inactive"]);

    const change = (word, more = {}) =>
      applyOn(guest, planOf({ "/etc/a": word }, { ...ME, ...enables(...names), ...more }));
    assert.deepEqual([(await change("bad", checkedBy("false"))).code, await stateOf(guest, ...names)], [3, found]);
    for (const word of ["v1", "v2"]) {
      assert.equal((await change(word)).code, 0);
      assert.deepEqual(new Set(await stateOf(guest, ...names)), new Set(["enabled active"]));
    }
    assert.deepEqual([(await applyOn(guest, planOf({}, LEAVING))).code, await stateOf(guest, ...names)], [0, found]);
  });

  it("do not run on when their files go: by a rollback, or by leaving the plan, as timers and templates too", async () => {
    const guest = await boot({ [`${UNITS}/running.service`]: daemon() });
    const files = {
      [`${UNITS}/new.service`]: daemon(),
      [`${UNITS}/new.timer`]: timer,
      [`${UNITS}/new@.service`]: daemon(),
    };
    const start = "systemctl enable --now new.service new.timer new@a.service";
    const traces = () =>
      guest.sh(
        `systemctl list-units --plain --no-legend --state=active 'new*' | wc -l; find ${UNITS} -name 'new*' | wc -l`,
      );

    assert.equal((await applyOn(guest, planOf(files, { ...ME, ...checkedBy(`${start}; false`) }))).code, 3);
    assert.equal(await traces(), "0\n0");
    assert.equal((await applyOn(guest, planOf(files, { ...ME, ...checkedBy(start) }))).code, 0);
    assert.equal(await traces(), "3\n6");
    assert.equal((await applyOn(guest, planOf({}, { ...ME, ...checkedBy("false") }))).code, 3);
    assert.equal(await traces(), "3\n6");
    assert.equal((await applyOn(guest, planOf({}, ME))).code, 0);
    assert.equal(await traces(), "0\n0");
  });

  it("take more changes in a row than their start limit allows", async () => {
    const limited = `[Unit]\nStartLimitIntervalSec=300\nStartLimitBurst=5\n${daemon()}`;
    const guest = await boot({ [`${UNITS}/agent.service`]: limited }, "agent");
    const actions = [{ kind: "try-restart", subject: "agent.service" }];
    for (let change = 1; change <= 7; change++) {
      const { code, output } = await applyOn(guest, planOf({ "/etc/a": `${change}` }, { ...ME, actions }));
      assert.equal(code, 0, output);
    }
    assert.deepEqual(await stateOf(guest, "agent.service"), ["enabled active"]);
  });

  it("no longer trust a CA that has left the plan", async () => {
    const guest = await boot({ [`${UNITS}/trust.service`]: service("update-ca-certificates") });
    const { cert } = selfSigned();
    const isTrusted = () => read(guest.root, "/etc/ssl/certs/ca-certificates.crt").includes(cert.trim());
    const additions = { ...ME, ...restarts("trust.service") };
    await applyOn(guest, planOf({ "/usr/local/share/ca-certificates/corp.crt": cert }, additions));
    assert.ok(isTrusted());
    await applyOn(guest, planOf({}, additions));
    assert.ok(!isTrusted());
  });

  it("are put back from a journal that release 0.1 left open, by its own recovery or by today's", async () => {
    const tree = savedTree(join(RELEASE, "interrupted.json"));
    const { [`${UNITS}/aks-bootstrap-recover.service`]: _recovery, ...withoutRecovery } = tree;
    const guests = [await boot(tree, "app", "new", "stopped"), await boot(withoutRecovery, "app", "new", "stopped")];
    await guests[0].sh("systemctl start aks-bootstrap-recover");
    for (const guest of guests) {
      assert.equal((await applyOn(guest, planOf({}))).code, 0);
      assert.deepEqual(
        [read(guest.root, "/etc/app/a.conf"), exists(guest.root, "/opt/new"), exists(guest.root, STATE, "journal")],
        ["v1\n", false, false],
      );
      assert.equal(await guest.sh(`find ${UNITS} -name 'new*'`), "");
      await until("the restart", () => read(guest.root, "app").endsWith("v1\n"));
      await applyOn(guest, planOf({}, ownedBy("id", { formerNames: ["fixture"], isLeaving: true })));
      assert.equal(read(guest.root, "/etc/app/a.conf"), "original\n");
    }
    assert.deepEqual(await stateOf(guests[1], "app.service", "stopped.service", "new.service"), [
      "enabled active",
      "enabled inactive",
      "inactive",
    ]);
  });

  describe("under faults", () => {
    const NAMES = [
      "running.service",
      "stopped.service",
      "off.service",
      "new.service",
      "old.timer",
      "old@a.service",
      "masked.service",
    ];
    const HOST = {
      [`${UNITS}/running.service`]: service("exec sleep infinity", "ExecStartPre=/bin/cp /etc/app.conf /run/loaded"),
      [`${UNITS}/stopped.service`]: daemon(),
      [`${UNITS}/off.service`]: daemon(),
      [`${UNITS}/reloaded.service`]: service("exec sleep infinity", "ExecReload=/bin/cp /etc/app.conf /run/reloaded"),
      "/lib/systemd/system/masked.service": daemon(),
      "/etc/app.conf": "host's",
      "/faults.bash": read(TOP, "test/support/faults.bash"),
    };
    const app = (content: string, more = {}) => ({
      path: "/etc/app.conf",
      content,
      onChange: { run: "cp /etc/app.conf /run/ran", restart: ["running.service"], reload: ["reloaded.service"] },
      ...more,
    });
    const BEFORE = streamOf(
      {
        files: [app("old", { owner: "root:root" })],
        units: [
          { name: "old.timer", content: timer },
          { name: "old@.service", content: daemon() },
        ],
      },
      ME,
    );
    const change = (check: string) =>
      streamOf(
        {
          files: [app("new", { owner: "daemon" })],
          units: [
            { name: "stopped.service", enabled: true },
            { name: "off.service", enabled: true },
            { name: "new.service", enabled: true, content: daemon() },
            { name: "masked.service", masked: true },
          ],
        },
        { ...ME, ...checkedBy(check) },
      );
    const STATES = {
      old: [
        "enabled active",
        "enabled inactive",
        "disabled inactive",
        "inactive",
        "enabled active",
        "enabled active",
        "enabled active",
        "root oldoldoldold",
      ],
      new: [
        "enabled active",
        "enabled active",
        "enabled active",
        "enabled active",
        "inactive",
        "inactive",
        "masked inactive",
        "daemon newnewnewnew",
      ],
    };
    /** The steps that change something. A kill at any other finds the node as a kill at the next of these does. */
    const UNIT_STEPS = "rm -f */system/*/*|timeout * @(stop|start|restart|reload|daemon-reload|bash)?( *)";
    /** A failed step on a file leaves the units as a kill there does. test/applier/faults.test.ts fails each of those. */
    const STEPS = { kill: `@(mv *|ln *|rm -f *|chown *|${UNIT_STEPS})`, fail: `@(${UNIT_STEPS})` };

    async function reset(guest: Guest) {
      assert.equal((await applyOn(guest, BEFORE)).code, 0);
      await guest.sh(
        "systemctl -q enable --now old.timer old@a; systemctl -q disable --now off; systemctl stop stopped",
      );
    }

    async function verdict(guest: Guest, when: string) {
      const state = [
        ...(await stateOf(guest, ...NAMES)),
        await guest.sh("stat --printf '%U ' /etc/app.conf; cat /etc/app.conf /run/{ran,loaded,reloaded}"),
      ];
      const name = Object.keys(STATES).find((each) => isDeepStrictEqual(STATES[each], state));
      return name ?? assert.fail(`the units are mixed after ${when}: ${state.join(", ")}`);
    }

    /** Until its health check, a change that will be rolled back takes the steps of one that will not. */
    async function sweep(check: "true" | "false", fault: string, mutate = (script: string) => script) {
      const guest = await boot(HOST, "running", "stopped", "reloaded", "masked");
      const verdicts = new Set();
      await reset(guest);
      async function strike(at: number) {
        write(guest.root, { log: "" });
        const env = {
          BASH_ENV: "/faults.bash",
          FAULT: fault,
          FAULT_AT: at,
          FAULT_LOG: "/log",
          FAULT_STEPS: STEPS[fault],
        };
        return { ...(await applyOn(guest, change(check), env, mutate)), steps: read(guest.root, "log").split("\n") };
      }
      for (let at = check === "true" ? 1 : checkStepOf((await strike(0)).steps); ; at++) {
        const { code, lines, steps } = await strike(at);
        const step = steps[at - 1];
        if (!step) return { verdicts: [...verdicts].sort(), steps: steps.join("\n") };
        const when = `${fault} at step ${at}, ${step}`;
        // Only the script can undo what it did, so the applier says when it failed on the old files.
        if (lines.some((line) => line.action === "warning" && line.code === "script-failed"))
          await guest.sh("cp /etc/app.conf /run/ran");
        if (code === 0 || code === 3) assert.equal(await verdict(guest, when), code === 0 ? "new" : "old", when);
        const recovery = await applyOn(guest, planOf({}), {}, mutate);
        assert.equal(recovery.code, 0, `${when}\n${recovery.output}`);
        const found = await verdict(guest, when);
        verdicts.add(found);
        if (found === "new") await reset(guest);
      }
    }

    for (const fault of ["kill", "fail"]) {
      it(`are all as before, or the change is whole, after a ${fault} at any step`, async () => {
        const { verdicts, steps } = await sweep("true", fault);
        assert.deepEqual(verdicts, ["new", "old"]);
        for (const verb of ["stop", "reload", "daemon-reload", "start", "restart"])
          assert.match(steps, new RegExp(`systemctl.* ${verb}\\b`));
      });

      it(`are all as before after a ${fault} at any step of a rollback`, async () =>
        assert.deepEqual((await sweep("false", fault)).verdicts, ["old"]));
    }

    it("have a sweep that catches a journal without them", async () => {
      const forget = cut('print_record unit "$unit"', ":");
      await assert.rejects(sweep("true", "kill", forget), /the units are mixed after kill/);
    });
  });
});
