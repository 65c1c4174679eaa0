import { DEFAULT_PROVISIONER } from "../../spec/provisioners";
import { combine } from "../contributor";
import type { Contributor } from "../contributor";
import { contributeAks } from "./aks";
import { contributeCustom } from "./custom";
import { contributeFlex } from "./flex";
import { contributeKubeletConfig } from "./kubelet";

export const provisioner: Contributor = {
  reads: ["provisioner", "contract", "distro", "nspawn"],
  contribute(spec, sources) {
    const { contract, provisioner: given = DEFAULT_PROVISIONER } = spec;
    if (!contract) return {};
    if (given.kind === "flex") return contributeFlex(contract, given, spec);
    const own =
      given.kind === "aks"
        ? contributeAks(contract, given, spec, sources)
        : contributeCustom(contract, given, spec, sources);
    return combine([own, contributeKubeletConfig(contract, spec)]);
  },
};
