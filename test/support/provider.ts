import { compile } from "../../core/compile/compile";
import { hostState } from "../../core/node/from-spec";
import { providersFor } from "../../providers";
import { storable } from "../../providers/engine";
import { HOST_STATE_VERSION } from "../../providers/host/state";

const node = hostState(compile({ distro: "other", files: [{ path: "/a", content: "here" }] }), false);
const inputs = { stateVersion: HOST_STATE_VERSION, owner: "test", unreachable: false, node, policy: {} };

/** Has the provider write /a, with no engine. As there, only the message of an error comes through. */
export const createOn = (connection) =>
  providersFor(() => undefined)
    .Files.create(storable({ ...inputs, redact: [], address: "", settings: {}, connection }))
    .catch((error) => Promise.reject(new Error(error.message)));
