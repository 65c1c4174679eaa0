import { create } from "../../providers";
import { packStream } from "../../providers/state";
import { streamOf } from "./node";

const plan = packStream(streamOf({ files: [{ path: "/a", content: "here" }] }));
const inputs = {
  stateVersion: 1,
  owner: "test",
  unreachable: false,
  plan,
  redact: [],
  address: "",
  files: {},
  modes: {},
  settings: {},
};

/** Has the provider write /a, with no engine. */
export const createOn = (connection) => create({ ...inputs, connection });
