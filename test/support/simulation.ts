// A pool's rollout on a clock that only jumps: our code and Azure's SDK are real, and instances and cluster are played.
import { setTimeout as sleep } from "node:timers/promises";
import { gunzipSync, gzipSync } from "node:zlib";
import { createHttpHeaders } from "@azure/core-rest-pipeline";
import { install } from "@sinonjs/fake-timers";
import { ScaleSet, Throttle } from "../../machines/azure/scale-set";
import { EMPTY_NODE } from "../../core/node/state";
import { policySchema } from "../../core/rollout/policy";
import { PoolRollout } from "../../rollout/pool";
import { accessToken, Arm, scaleSetId } from "../stand-ins/arm";

const DIGITS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
const MODEL = {
  resourceGroupName: "rg",
  vmScaleSetName: "gpu",
  virtualMachineProfile: { osProfile: { computerNamePrefix: "gpu" }, storageProfile: { imageReference: { id: "/i" } } },
};

/** Every Node is Ready, with a heartbeat that is always new. */
function playedCluster() {
  let beats = 0;
  const node = { metadata: { annotations: {} }, status: { conditions: [{ type: "Ready", status: "True" }] } };
  const clients = {
    core: { readNode: async () => node, patchNode: async () => node },
    coordination: { readNamespacedLease: async () => ({ spec: { renewTime: new Date(++beats) } }) },
  };
  return { find: (_what, request) => request(clients) };
}

/** A command takes `commandSeconds`. With none, the time that results is the throttles' alone. */
export async function simulateRollout(capacity: number, maxUnavailable: string, commandSeconds = 0) {
  const changes: string[] = [];
  const seen = { atOnce: 0, mostAtOnce: 0, afterCanary: 0 };

  function answer(name: string, script: string) {
    const report = (...lines) => `#aks-bootstrap-status\t1\n${lines.join("\n")}\n#exit\t0\n`;
    const changed = changes.includes(name) ? [] : ["applied\t/a\treplaced"];
    switch (/^set -- ([a-z-]+) /m.exec(script)?.[1]) {
      case "dry-run":
        return `#instance booted-with=\n${report(...changed)}`;
      case "apply":
        changes.push(name);
        seen.mostAtOnce = Math.max(seen.mostAtOnce, ++seen.atOnce);
        return report(...changed, "pending\tchange\twaits\t#held");
      case "confirm":
        seen.atOnce--;
        seen.afterCanary ||= changes.length;
        return report();
      default:
        return `#host name=${name}\n#host phase=up\n`;
    }
  }

  const machine = (name: string) => ({
    boot: async () => undefined,
    kill: async () => undefined,
    stop: async () => undefined,
    async execute({ source, protectedParameters: [pad, input] }) {
      await sleep(commandSeconds * 1000);
      const result = gzipSync(`0\n\n${answer(name, gunzipSync(Buffer.from(input.value, "base64")).toString())}`);
      const text = result.toString("base64").replaceAll("=", "");
      const hidden = text.replace(
        /./g,
        (digit, at) => DIGITS[(DIGITS.indexOf(digit) + DIGITS.indexOf(pad.value[at])) % 64],
      );
      const nonce = /^set -- \w+ (\w+)/m.exec(source.script)![1];
      return { exitCode: 0, stdout: `#aks-bootstrap-command ${nonce} result ${text.length} ${hidden}\n`, stderr: "" };
    },
  });

  const model = { ...MODEL, sku: { capacity } };
  const arm = new Arm({ model: () => model, machine, pageSize: 50, pollSeconds: commandSeconds > 0 ? 5 : 1 });
  arm.onRequest = (request) => delete request.body;
  const httpClient = {
    async sendRequest(request) {
      const { status, headers, body } = await arm.handle(
        request.method,
        request.url,
        request.headers.get("authorization"),
        request.body,
      );
      const all = createHttpHeaders({ "content-type": "application/json", ...headers });
      return { request, status, headers: all, bodyAsText: JSON.stringify(body) };
    },
  };
  const access = { endpoint: "https://127.0.0.1:1", token: accessToken() };
  const pool = {
    scaleSet: await ScaleSet.open(scaleSetId(model), access, new Throttle(), { httpClient }),
    previous: EMPTY_NODE,
    wanted: { ...EMPTY_NODE, files: [{ path: "/a", mode: "0644", kind: "file", content: "new" }] },
    api: playedCluster(),
    policy: policySchema.parse({ maxUnavailable }),
    ...{ image: "/i", assumedParts: {}, reimage: false, secrets: [], notify: () => undefined },
  };

  const clock = install({ toFake: ["setTimeout", "clearTimeout", "Date"], loopLimit: Infinity });
  try {
    await Promise.all(Array.from({ length: capacity }, () => arm.add().booted));
    const rollout = new PoolRollout(pool, { visited: {}, waiting: {}, unchecked: [] });
    let isDone = false;
    const running = rollout.run().finally(() => (isDone = true));
    for (running.catch(() => undefined); !isDone;) await clock.nextAsync();
    await running;
    const requests = {};
    for (const { kind } of arm.requests) requests[kind] = (requests[kind] ?? 0) + 1;
    const { throttled } = arm;
    return { ...seen, changes, status: rollout.status, requests, throttled, minutes: clock.now / 60_000 };
  } finally {
    clock.uninstall();
  }
}
