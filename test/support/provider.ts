import { create } from "../../providers";
import { EMPTY_PLAN, textFile } from "../../core/plan/plan";
import { packPlan } from "../../providers/packed-plans";
import { STATE_VERSION } from "../../providers/state";

const plan = packPlan({ ...EMPTY_PLAN, files: [textFile("/a", "0644", "here")] });
const inputs = {
  stateVersion: STATE_VERSION,
  owner: "test",
  unreachable: false,
  plan,
  redact: [],
  address: "",
  settings: {},
};

/** Has the provider write /a, with no engine. */
export const createOn = (connection) => create({ ...inputs, connection });
